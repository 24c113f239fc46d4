package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrTooLarge refuses a change that does not fit in one transaction.
var ErrTooLarge = errors.New("the change is too large to make at once")

// Partition is a group of records that change together.
type Partition struct {
	store  *Store
	prefix string
	turn   chan struct{} // queues this process's writers, who would only conflict

	lapsed int64 // the revision of the last claim that was waited for in vain; guarded by turn
}

// View calls read on the latest records.
func (p *Partition) View(read func(*Reader) error) error {
	r := &Reader{prefix: p.prefix, records: p.store.mirror.current().records}
	err := read(r)
	return cmp.Or(r.err, err)
}

// Update commits what edit writes as one transaction, unless edit fails. If another
// change gets in first, edit is called again. Once Update has returned, every read
// sees the change.
func (p *Partition) Update(ctx context.Context, edit func(*Reader, *Writer) error) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for lost := 0; ctx.Err() == nil; lost++ {
		if err := p.awaitClaim(ctx, lost); err != nil {
			return err
		}
		if committed, err := p.try(edit); committed || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (p *Partition) try(edit func(*Reader, *Writer) error) (committed bool, err error) {
	headKey := p.prefix + headName
	r := &Reader{prefix: p.prefix, records: p.store.mirror.draft()}
	last, err := r.LastRevision()
	if err != nil {
		return false, err
	}
	w := &Writer{r: r, revision: last + 1, written: map[string]struct{}{}}
	err = edit(r, w)
	var unchanged []clientv3.Cmp
	for _, read := range append(w.consulted, r) {
		head, _ := read.records.Get(record{key: read.prefix + headName})
		unchanged = append(unchanged, clientv3.Compare(clientv3.ModRevision(read.prefix+headName), "=", head.revision))
		err = cmp.Or(read.err, err)
	}
	if err != nil || len(w.written)+len(w.dropped) == 0 {
		return true, err
	}

	ops, size := []clientv3.Op{clientv3.OpPut(headKey, strconv.FormatInt(w.revision, 10))}, 0
	for key := range w.written {
		op := clientv3.OpDelete(key)
		if rec, kept := r.records.Get(record{key: key}); kept {
			op = clientv3.OpPut(key, string(rec.value))
		}
		ops, size = append(ops, op), size+len(key)+len(op.ValueBytes())
	}
	for _, prefix := range w.dropped {
		ops = append(ops, clientv3.OpDelete(prefix, clientv3.WithPrefix()))
	}
	if r.records.Has(record{key: p.claimKey()}) {
		ops = append(ops, clientv3.OpDelete(p.claimKey()))
	}
	if len(ops) > maxTxnOps || size > maxTxnBytes*9/10 { // the rest is for etcd's framing
		return false, fmt.Errorf("%w: %d records of %d bytes in all", ErrTooLarge, len(ops), size)
	}
	return p.store.commit(unchanged, ops...)
}
