package store

import (
	"cmp"
	"context"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// A check that decodes more than manyRecords is followed by a delay of delayPerRecord for each record. That is
// about ten times as long as reading the record took.
const (
	manyRecords    = 200
	delayPerRecord = 50 * time.Microsecond
)

// Await calls check on the latest records, and again whenever a record that check read has changed, until check
// is done or fails.
func (p *Partition) Await(ctx context.Context, check func(*Reader) (done bool, err error)) error {
	for {
		stale, err := p.Check(ctx, check)
		if stale == nil {
			return err
		}
		<-stale.Done()
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// Check is one round of Await. Unless check is done or fails, Check returns a context that ends when it is time
// to check again, or when ctx ends.
//
// After a check that has read many records, Check sleeps in proportion to their number. Otherwise every change
// to a large model would cause a read of the whole model.
func (p *Partition) Check(
	ctx context.Context, check func(*Reader) (done bool, err error),
) (stale context.Context, err error) {
	snap := p.store.mirror.current()
	r := &Reader{prefix: p.prefix, records: snap.records, snapshot: snap, usage: p.store.Usage(), track: true}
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
		_ = sleep.For(ctx, time.Duration(r.decoded)*delayPerRecord)
	}
	return stale, nil
}
