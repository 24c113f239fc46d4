package store

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A node that is nearer to etcd's leader wins every race for a partition's head. So a writer
// that keeps losing claims the next change, and the other nodes wait for it. A claim is only
// a courtesy: the head alone keeps changes serial, and any change ends the claim.

const (
	claimPrefix = "claim/" // then the partition's prefix; the value is the node

	lossesBeforeClaim = 2

	// claimPatience is what a claim costs the others if its writer has given up or died.
	claimPatience = 250 * time.Millisecond
)

// awaitClaim lets another node's claim go first, and makes one if this node has lost too often.
func (p *Partition) awaitClaim(ctx context.Context) error {
	if p.store.Alone() {
		return nil
	}
	snap, key := p.store.mirror.current(), claimPrefix+p.prefix
	claim, found := snap.records.Get(record{key: key})
	if found && string(claim.value) != p.store.Node() && claim.revision != p.lapsed {
		ended, cancel := p.store.mirror.subscribe(ctx, snap, []string{key})
		defer cancel()
		select {
		case <-ended.Done():
		case <-time.After(claimPatience):
			p.lapsed = claim.revision
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if p.losses < lossesBeforeClaim {
		return nil
	}
	_, err := p.store.commit(nil, clientv3.OpPut(key, p.store.Node()))
	return err
}
