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

// batch is a run of one partition's changes that commit as one transaction, and so share
// its wait for the disk. Each has its own revision, and has seen the ones before it.
type batch struct {
	prefix  string
	records *records         // with the changes made
	heads   map[string]int64 // etcd's revision of the head of each partition that was read
	written map[string]struct{}
	dropped []string
	size    int

	ended     chan struct{} // closed once the rest are set
	overtaken bool          // by a change from elsewhere, so nothing was written
	err       error
}

func newBatch(prefix string, from *records) *batch {
	return &batch{prefix: prefix, records: from, heads: map[string]int64{}, written: map[string]struct{}{}, ended: make(chan struct{})}
}

// draft makes the next change, in a copy of the records.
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

// add takes in a draft, if there is room. The first always has. One that drops a prefix
// goes alone, since etcd refuses a transaction that writes what it also drops.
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

// fits leaves room for two more operations: the head, and the end of a claim.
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
