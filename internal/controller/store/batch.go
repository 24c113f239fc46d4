package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// maxWriteBytes leaves a tenth of a transaction for etcd's framing.
const maxWriteBytes = maxTxnBytes * 9 / 10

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

	ended      chan struct{} // closed once conflicted and err are set
	conflicted bool          // another change committed first, so nothing was written
	err        error
}

func newBatch(prefix string, from *records) *batch {
	return &batch{
		prefix: prefix, records: from, heads: map[string]int64{}, written: map[string]struct{}{},
		ended: make(chan struct{}),
	}
}

// draft runs the next change on a copy of the batch's records.
func (b *batch) draft(edit func(*Reader, *Writer) error) (*Writer, error) {
	r := &Reader{prefix: b.prefix, records: b.records.Clone()}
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
	if count, size := w.cost(); err == nil && !fits(count, size) {
		err = fmt.Errorf("%w: %d records of %d bytes in all", ErrTooLarge, count, size)
	}
	return w, err
}

// add adds a drafted change to the batch, and reports whether there was room. The first change always fits. A
// change that drops a prefix gets a batch to itself, because etcd refuses a transaction that writes a key and
// also deletes it.
func (b *batch) add(w *Writer) bool {
	count, size := w.cost()
	if len(b.written) > 0 && (len(b.dropped)+len(w.dropped) > 0 || !fits(len(b.written)+count, b.size+size)) {
		return false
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

func (b *batch) operations() (ops []clientv3.Op) {
	for key := range b.written {
		if rec, kept := b.records.Get(record{key: key}); kept {
			ops = append(ops, clientv3.OpPut(key, string(rec.value)))
		} else {
			ops = append(ops, clientv3.OpDelete(key))
		}
	}
	for _, prefix := range b.dropped {
		ops = append(ops, clientv3.OpDelete(prefix, clientv3.WithPrefix()))
	}
	if claim := claimPrefix + b.prefix; b.records.Has(record{key: claim}) {
		ops = append(ops, clientv3.OpDelete(claim))
	}
	return ops
}
