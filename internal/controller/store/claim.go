package store

import (
	"context"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A node that is nearer to etcd's leader wins every race for a partition's head. So a writer that keeps losing
// claims the next change, and the other nodes wait for it. A claim is only for fairness: the head alone keeps
// changes serial, and any change deletes the claim.

const (
	claimPrefix = "claim/" // followed by the partition's prefix; see claimValue for the value

	conflictsBeforeClaim = 2

	// claimTimeout is how long other nodes wait for a claim whose writer has given up or died.
	claimTimeout = 250 * time.Millisecond
)

// claimValue returns the node's ID. If the claim must outlast claimTimeout, a space and that time follow.
func (p *Partition) claimValue(hold time.Duration) string {
	if hold == 0 {
		return p.store.Node()
	}
	return p.store.Node() + " " + hold.String()
}

// awaitClaim waits for any other node's claim to end. It then makes a claim if this node has had too many conflicts,
// or if hold is set.
func (p *Partition) awaitClaim(ctx context.Context, hold time.Duration) error {
	if p.store.Alone() {
		return nil
	}
	for again := true; again; {
		again = p.awaitOtherNode(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if p.conflicts < conflictsBeforeClaim && hold == 0 {
		return nil
	}
	_, err := p.store.commit(nil, clientv3.OpPut(claimPrefix+p.prefix, p.claimValue(hold)))
	return err
}

// awaitOtherNode waits until another node's claim changes or times out. It reports whether the claim was a long
// one, which its node may have renewed.
func (p *Partition) awaitOtherNode(ctx context.Context) (long bool) {
	snap, key := p.store.mirror.current(), claimPrefix+p.prefix
	claim, found := snap.records.Get(record{key: key})
	node, hold, long := strings.Cut(string(claim.value), " ")
	if !found || node == p.store.Node() || claim.revision == p.expiredClaim {
		return false
	}
	timeout, err := time.ParseDuration(hold)
	if err != nil || !snap.records.Has(record{key: sessionPrefix + node}) {
		timeout = claimTimeout
	}
	changed, cancel := p.store.mirror.subscribe(ctx, snap, []string{key, sessionPrefix + node})
	defer cancel()
	select {
	case <-changed.Done():
	case <-time.After(timeout):
		p.expiredClaim = claim.revision
	}
	return long
}

// releaseClaim ends a long claim that no change is going to use.
func (p *Partition) releaseClaim(hold time.Duration) {
	key := claimPrefix + p.prefix
	own := clientv3.Compare(clientv3.Value(key), "=", p.claimValue(hold))
	_, _ = p.store.commit([]clientv3.Cmp{own}, clientv3.OpDelete(key)) // at worst it times out
}
