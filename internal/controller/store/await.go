package store

import (
	"cmp"
	"context"
	"time"
)

// Await calls check on the latest records, and again whenever one that it read has
// changed, until it is done or fails.
//
// A check that reads many records rests between calls, in proportion. Or else each of a
// large model's changes would cost a reading of all of it.
func (p *Partition) Await(ctx context.Context, check func(*Reader) (done bool, err error)) error {
	for {
		next, err := p.attempt(check)
		if next.changed == nil {
			return err
		}
		if next.decoded > manyRecords {
			err = receive(ctx, p.store, time.After(time.Duration(next.decoded)*restPerRecord), nil)
		}
		if err == nil {
			err = receive(ctx, p.store, next.changed, next.wake)
		}
		if next.cancel(); err != nil {
			return err
		}
	}
}

// A record takes about a tenth of restPerRecord to read.
const (
	manyRecords   = 200
	restPerRecord = 50 * time.Microsecond
)

func receive[T any](ctx context.Context, s *Store, from, or <-chan T) error {
	select {
	case <-from:
		return nil
	case <-or:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.life.Done():
		return errStopped
	}
}

// subscription is to the records that a check has read.
type subscription struct {
	changed, wake <-chan struct{}
	cancel        func()
	decoded       int
}

// attempt is apart from Await so that a waiter does not keep its snapshot alive.
func (p *Partition) attempt(check func(*Reader) (bool, error)) (next subscription, err error) {
	snap := p.store.mirror.current()
	r := &Reader{prefix: p.prefix, records: snap.records, track: true}
	if done, err := check(r); done || err != nil || r.err != nil {
		return next, cmp.Or(r.err, err)
	}
	next.decoded, next.wake = r.decoded, r.wake
	next.changed, next.cancel = p.store.mirror.subscribe(snap, r.touched)
	return next, nil
}
