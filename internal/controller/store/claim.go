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

func (p *Partition) claimKey() string { return claimPrefix + p.prefix }

// awaitClaim lets another node's claim go first, and makes one for a writer that has lost too often.
func (p *Partition) awaitClaim(ctx context.Context, lost int) error {
	if p.store.Alone() {
		return nil
	}
	snap := p.store.mirror.current()
	claim, found := snap.records.Get(record{key: p.claimKey()})
	if found && string(claim.value) != p.store.Node() && claim.revision != p.lapsed {
		ended, cancel := p.store.mirror.subscribe(snap, []string{claim.key})
		defer cancel()
		select {
		case <-ended:
		case <-time.After(claimPatience):
			p.lapsed = claim.revision
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if lost < lossesBeforeClaim {
		return nil
	}
	_, err := p.store.commit(nil, clientv3.OpPut(p.claimKey(), p.store.Node()))
	return err
}
