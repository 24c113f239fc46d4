package store

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A node that is nearer to etcd's leader wins every race for a partition's head. So a writer that keeps losing
// claims the next change, and the other nodes wait for it. A claim is only for fairness: the head alone keeps
// changes serial, and any change deletes the claim.

const (
	claimPrefix = "claim/" // followed by the partition's prefix; the value is the node's ID

	conflictsBeforeClaim = 2

	// claimTimeout is how long other nodes wait for a claim whose writer has given up or died.
	claimTimeout = 250 * time.Millisecond
)

// awaitClaim waits for any other node's claim to end. It then makes a claim if this node has had too many conflicts.
func (p *Partition) awaitClaim(ctx context.Context) error {
	if p.store.Alone() {
		return nil
	}
	snap, key := p.store.mirror.current(), claimPrefix+p.prefix
	claim, found := snap.records.Get(record{key: key})
	if found && string(claim.value) != p.store.Node() && claim.revision != p.expiredClaim {
		ended, cancel := p.store.mirror.subscribe(ctx, snap, []string{key})
		defer cancel()
		select {
		case <-ended.Done():
		case <-time.After(claimTimeout):
			p.expiredClaim = claim.revision
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if p.conflicts < conflictsBeforeClaim {
		return nil
	}
	_, err := p.store.commit(nil, clientv3.OpPut(key, p.store.Node()))
	return err
}
