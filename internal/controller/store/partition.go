package store

import (
	"cmp"
	"context"
	"time"
)

// Partition is a group of records that change together.
type Partition struct {
	store  *Store
	prefix string

	// lock queues this process's writers, which would otherwise conflict. It guards the fields below. It is a
	// channel so that a wait for it can be cancelled.
	lock         chan struct{}
	open         *batch // nil unless changes are waiting to commit
	conflicts    int    // how many batches in a row have conflicted
	expiredClaim int64  // the revision of the last claim that timed out
}

// View calls read on the latest records.
func (p *Partition) View(read func(*Reader) error) error {
	snap := p.store.mirror.current()
	r := &Reader{prefix: p.prefix, records: snap.records, snapshot: snap, usage: p.store.Usage()}
	err := read(r)
	return cmp.Or(r.err, err)
}

// Update commits everything that edit writes, or nothing if edit fails. It may call edit more than once, such
// as after a conflict with another change. Once Update has returned, every read on this node sees the change.
func (p *Partition) Update(ctx context.Context, edit func(*Reader, *Writer) error) error {
	var hold time.Duration // how long other nodes must leave the partition to a slow removal
	for {
		began := time.Now()
		b, added, editErr := p.stage(ctx, hold, edit)
		if b == nil {
			return editErr
		}
		// Queue for the lock again, so that all writers that are already waiting can join the batch first.
		select {
		case p.lock <- struct{}{}:
			if p.open == b {
				p.commit()
			}
			<-p.lock
		case <-b.ended:
		}
		// Retry after a conflict. Also retry if the batch failed and this edit was not part of it.
		if !b.conflicted && (added || b.err == nil) {
			return cmp.Or(b.err, editErr)
		}
		if took := time.Since(began); added && b.removal && (b.journaled || took > claimTimeout) {
			hold += 2*took + claimTimeout
		}
	}
}

// stage runs a change on top of the changes that are waiting to commit. It returns the batch, if any, that must
// commit before the result is valid. Even an error from edit may depend on an earlier change in that batch.
func (p *Partition) stage(
	ctx context.Context, hold time.Duration, edit func(*Reader, *Writer) error,
) (b *batch, added bool, err error) {
	select {
	case p.lock <- struct{}{}:
		defer func() { <-p.lock }()
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
	if hold > 0 && p.open != nil {
		p.commit() // a claim can be made only between batches
	}
	for ctx.Err() == nil {
		b = p.open
		if b == nil {
			if err := p.awaitClaim(ctx, hold); err != nil {
				return nil, false, err
			}
			b = newBatch(p.prefix, p.store.mirror.draft(), p.store.Usage())
		}
		w, err := b.draft(edit)
		if err != nil || w.empty() {
			if p.open == nil {
				p.conflicts = 0 // with nothing to write, there is no need to claim again
			}
			if hold > 0 {
				p.releaseClaim(hold)
			}
			return p.open, false, err
		}
		if b.add(w) {
			p.open = b
			return b, true, nil
		}
		p.commit() // the batch is full, so start another
	}
	return nil, false, ctx.Err()
}

// commit sends the open batch to etcd, and records the result in it. The caller must hold p.lock.
func (p *Partition) commit() {
	b := p.open
	p.open = nil
	defer close(b.ended)

	succeeded, err := p.store.commitBatch(b)
	p.store.countWritten(b.size)
	b.conflicted, b.err = !succeeded && err == nil, err
	p.conflicts++
	if !b.conflicted {
		p.conflicts = 0
	}
}

func (s *Store) commitBatch(b *batch) (succeeded bool, err error) {
	if err := s.finishJournal(b.prefix); err != nil {
		return false, err
	}
	if b.journaled {
		return s.commitThroughJournal(b)
	}
	return s.commitStep(b.conditions(), b.operations()...)
}
