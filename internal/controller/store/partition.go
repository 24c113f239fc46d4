package store

import (
	"cmp"
	"context"
)

// Partition is a group of records that change together.
type Partition struct {
	store  *Store
	prefix string

	// turn queues this process's writers, who would only conflict. It guards the rest.
	turn   chan struct{}
	open   *batch // nil unless changes are waiting to commit
	losses int    // how many batches in a row have been overtaken
	lapsed int64  // the revision of the last claim that was waited for in vain
}

// View calls read on the latest records.
func (p *Partition) View(read func(*Reader) error) error {
	r := &Reader{prefix: p.prefix, records: p.store.mirror.current().records}
	err := read(r)
	return cmp.Or(r.err, err)
}

// Update commits all that edit writes, or nothing if edit fails. It may call edit more
// than once, as when another change gets in first. Once Update has returned, every read
// sees the change.
func (p *Partition) Update(ctx context.Context, edit func(*Reader, *Writer) error) error {
	for {
		b, added, refusal := p.stage(ctx, edit)
		if b == nil {
			return refusal
		}
		// By queueing again, the writer lets all who are waiting add to the batch.
		select {
		case p.turn <- struct{}{}:
			if p.open == b {
				p.commit()
			}
			<-p.turn
		case <-b.ended:
		}
		// The failure of a batch is no answer for an edit that had no part in it.
		if !b.overtaken && (added || b.err == nil) {
			return cmp.Or(b.err, refusal)
		}
	}
}

// stage makes a change on top of those that are waiting. It returns the batch, if any, that
// must commit for the outcome to stand: even a refusal may rest on an earlier change in it.
func (p *Partition) stage(ctx context.Context, edit func(*Reader, *Writer) error) (b *batch, added bool, err error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
	for ctx.Err() == nil {
		if b = p.open; b == nil {
			if err := p.awaitClaim(ctx); err != nil {
				return nil, false, err
			}
			b = newBatch(p.prefix, p.store.mirror.draft())
		}
		w, err := b.draft(edit)
		if err != nil || w.empty() {
			if p.open == nil {
				p.losses = 0 // with nothing to write, there is no cause to claim again
			}
			return p.open, false, err
		}
		if b.add(w) {
			p.open = b
			return b, true, nil
		}
		p.commit() // which makes room
	}
	return nil, false, ctx.Err()
}

// commit ends the open batch.
func (p *Partition) commit() {
	b := p.open
	p.open = nil
	defer close(b.ended)

	var succeeded bool
	err := p.store.intercepted(func() (err error) {
		succeeded, err = p.store.commit(b.conditions(), b.operations()...)
		return err
	})
	b.overtaken, b.err = !succeeded && err == nil, err
	if p.losses++; !b.overtaken {
		p.losses = 0
	}
}
