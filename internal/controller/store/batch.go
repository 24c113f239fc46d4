package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// maxWriteBytes leaves a tenth of a transaction for etcd's framing.
	maxWriteBytes = maxTxnBytes * 9 / 10

	// maxRemovalRecord lets a removal add to a record that is already as large as any other change can make it.
	maxRemovalRecord = maxTxnBytes * 19 / 20
)

// ErrTooLarge refuses a change that does not fit in one transaction.
var ErrTooLarge = errors.New("the change is too large to make at once")

// batch is a sequence of changes to one partition that commit as one transaction, and so share one wait for the
// disk. Each change has its own revision, and sees the changes before it.
type batch struct {
	prefix  string
	records *records         // with the batch's changes applied
	heads   map[string]int64 // etcd's revision of the head of each partition that was read
	written map[string]struct{}
	dropped []string
	size    int
	usage   Usage // of the whole store, when the batch began

	removal   bool // its first change is marked as a removal
	journaled bool // it holds one removal, which is too large for a transaction

	ended      chan struct{} // closed once conflicted and err are set
	conflicted bool          // another change committed first, so nothing was written
	err        error
}

func newBatch(prefix string, from *records, usage Usage) *batch {
	return &batch{
		prefix: prefix, records: from, heads: map[string]int64{}, written: map[string]struct{}{},
		usage: usage, ended: make(chan struct{}),
	}
}

// draft runs the next change on a copy of the batch's records.
func (b *batch) draft(edit func(*Reader, *Writer) error) (*Writer, error) {
	r := &Reader{prefix: b.prefix, records: b.records.Clone(), usage: b.usage}
	last, err := r.LastRevision()
	if err != nil {
		return nil, err
	}
	w := &Writer{r: r, before: b.records, revision: last + 1, written: map[string]struct{}{}}
	err = edit(r, w)
	for _, read := range append(w.consulted, r) {
		head, _ := read.records.Get(record{key: read.prefix + headName})
		b.heads[read.prefix+headName] = head.revision
		err = cmp.Or(read.err, err)
	}
	if err == nil {
		err = w.checkQuota()
	}
	if err == nil {
		err = w.checkSize()
	}
	return w, err
}

// checkSize refuses a change that does not fit in one transaction, unless it is a removal that the journal can take.
func (w *Writer) checkSize() error {
	if fits(w.cost()) {
		return nil
	}
	writes, size, largest := writesOf(w.written, w.r.records), 0, 0
	for _, write := range writes {
		size, largest = size+write.size(), max(largest, write.size())
	}
	if fits(len(writes)+len(w.dropped), size) {
		return nil
	}
	if !w.removal || largest > maxRemovalRecord {
		return fmt.Errorf("%w: %d records of %d bytes in all", ErrTooLarge, len(w.written), size)
	}
	w.journaled = true
	return nil
}

// add adds a drafted change to the batch, and reports whether there was room. The first change always fits. A
// change that drops a prefix gets a batch to itself, because etcd refuses a transaction that writes a key and
// also deletes it.
func (b *batch) add(w *Writer) bool {
	count, size := w.cost()
	if len(b.written) > 0 && (len(b.dropped)+len(w.dropped) > 0 || !fits(len(b.written)+count, b.size+size)) {
		return false
	}
	if len(b.written) == 0 {
		b.removal, b.journaled = w.removal, w.journaled
	}
	head := b.prefix + headName
	b.records, b.dropped, b.size = w.r.records, w.dropped, b.size+size
	b.records.ReplaceOrInsert(record{key: head, value: strconv.AppendInt(nil, w.revision, 10), revision: b.heads[head]})
	b.written[head] = struct{}{}
	maps.Copy(b.written, w.written)
	return true
}

// fits reports whether one transaction can hold the writes, and also update the head and delete a claim.
func fits(count, size int) bool { return count+2 <= maxTxnOps && size <= maxWriteBytes }

func (b *batch) conditions() (unchanged []clientv3.Cmp) {
	for key, revision := range b.heads {
		unchanged = append(unchanged, clientv3.Compare(clientv3.ModRevision(key), "=", revision))
	}
	return unchanged
}

func (b *batch) operations() []clientv3.Op {
	ops := append(operationsOf(writesOf(b.written, b.records)), b.cleanUp()...)
	// Parts that were staged and never committed are of no use once the head has changed.
	if journal := journalPrefix + b.prefix; len((&Reader{records: b.records}).scan(journal)) > 0 {
		ops = append(ops, clientv3.OpDelete(journal, clientv3.WithPrefix()))
	}
	return ops
}

// cleanUp returns the operations that delete the dropped partitions, and any claim.
func (b *batch) cleanUp() (ops []clientv3.Op) {
	for _, prefix := range b.dropped {
		ops = append(ops, clientv3.OpDelete(prefix, clientv3.WithPrefix()))
	}
	if claim := claimPrefix + b.prefix; b.records.Has(record{key: claim}) {
		ops = append(ops, clientv3.OpDelete(claim))
	}
	return ops
}
