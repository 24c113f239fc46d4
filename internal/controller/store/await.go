package store

import (
	"cmp"
	"context"
	"time"
)

// A record takes about a tenth of restPerRecord to read.
const (
	manyRecords   = 200
	restPerRecord = 50 * time.Microsecond
)

// Await calls check on the latest records, and again whenever one that it read has
// changed, until it is done or fails.
func (p *Partition) Await(ctx context.Context, check func(*Reader) (done bool, err error)) error {
	for {
		stale, err := p.Check(ctx, check)
		if stale == nil {
			return err
		}
		if <-stale.Done(); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// Check is one round of Await. Unless check is done or fails, it returns a context that
// ends with ctx, or once there is cause to check again.
//
// After a check that has read many records it rests, in proportion. Or else each of a
// large model's changes would cost a reading of all of it.
func (p *Partition) Check(ctx context.Context, check func(*Reader) (done bool, err error)) (stale context.Context, err error) {
	snap := p.store.mirror.current()
	r := &Reader{prefix: p.prefix, records: snap.records, track: true}
	if done, err := check(r); done || err != nil || r.err != nil {
		return nil, cmp.Or(r.err, err)
	}
	if p.store.life.Err() != nil {
		return nil, errStopped
	}
	stale, wake := p.store.mirror.subscribe(ctx, snap, r.touched)
	for _, event := range append(r.wakeOn, p.store.life) {
		stop := context.AfterFunc(event, wake)
		context.AfterFunc(stale, func() { stop() })
	}
	if !r.wakeAt.IsZero() {
		timer := time.AfterFunc(time.Until(r.wakeAt), wake)
		context.AfterFunc(stale, func() { timer.Stop() })
	}
	if r.decoded > manyRecords {
		pause(ctx, time.Duration(r.decoded)*restPerRecord)
	}
	return stale, nil
}
