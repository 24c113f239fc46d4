package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/lease"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// These keys are in no partition. They are attached to etcd leases, and are deleted when the lease ends.
const (
	sessionPrefix = "session/" // followed by the node's ID; the value is the lease's ID
	markPrefix    = "mark/"    // followed by the mark, "@" and the node's ID
)

const (
	// sessionTTL is how long other nodes wait for a silent node. The node itself gives up after five sixths of
	// this, so that its workers have stopped before another node takes them over.
	sessionTTL = 6 * time.Second

	// loneTTL is for a single node. Nobody could take over from it, so a stall should not end its session.
	loneTTL = 24 * time.Hour
)

// Session is a period during which a node is in contact with a majority of the nodes.
type Session struct {
	store   *Store
	lease   clientv3.LeaseID
	ttl     time.Duration
	renewed time.Time // when the last renewal that succeeded was sent
}

// BeginSession ends this node's earlier session, if there is one, and begins a new session.
func (s *Store) BeginSession(ctx context.Context) (*Session, error) {
	if err := s.Sync(ctx); err != nil {
		return nil, err
	}
	if err := s.liftAlarms(); err != nil {
		return nil, err
	}
	key := sessionPrefix + s.Node()
	if earlier, found := s.mirror.current().records.Get(record{key: key}); found {
		id, _ := strconv.ParseInt(string(earlier.value), 10, 64)
		_, _ = s.client.Revoke(ctx, clientv3.LeaseID(id)) // at worst it expires
	}
	session := &Session{store: s, ttl: sessionTTL, renewed: time.Now()}
	if s.Alone() {
		session.ttl = loneTTL
	}
	granted, err := s.client.Grant(ctx, int64(session.ttl.Seconds()))
	if err != nil {
		return nil, s.writeError(err)
	}
	session.lease = granted.ID
	_, err = s.commit(nil,
		clientv3.OpPut(key, strconv.FormatInt(int64(granted.ID), 10), clientv3.WithLease(granted.ID)))
	return session, err
}

// KeepAlive renews the session until ctx ends. If it cannot, it returns ErrNoQuorum shortly before the other
// nodes would consider the session expired.
func (s *Session) KeepAlive(ctx context.Context) error {
	for delay := s.ttl / 12; ; {
		deadline := s.renewed.Add(s.ttl * 5 / 6)
		_ = sleep.For(ctx, min(delay, time.Until(deadline)))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		began := time.Now()
		if !began.Before(deadline) {
			return ErrNoQuorum
		}
		switch err := s.renew(ctx, min(time.Until(deadline), s.ttl/3)); {
		case errors.Is(err, lease.ErrLeaseNotFound):
			return fmt.Errorf("%w: the node's session has expired", ErrUnavailable)
		case err != nil:
			delay = 50 * time.Millisecond
		default:
			s.renewed, delay = began, s.ttl/12
		}
	}
}

func (s *Session) renew(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := s.store.inThisTerm(ctx, timeout)
	defer cancel()
	_, err := s.store.server.LeaseRenew(ctx, lease.LeaseID(s.lease))
	return err
}

// End tries to revoke the session, so that the other nodes need not wait for it to expire.
func (s *Session) End() {
	ctx, cancel := context.WithTimeout(s.store.life, time.Second)
	defer cancel()
	_, _ = s.store.client.Revoke(ctx, s.lease)
}

// SetMarks sets or clears marks. A mark is a named flag that the other nodes can see while the session lasts.
func (s *Session) SetMarks(ctx context.Context, marks map[string]bool) error {
	var ops []clientv3.Op
	for mark, set := range marks {
		key := markPrefix + mark + "@" + s.store.Node()
		if set {
			ops = append(ops, clientv3.OpPut(key, "", clientv3.WithLease(s.lease)))
		} else {
			ops = append(ops, clientv3.OpDelete(key))
		}
	}
	for batch := range slices.Chunk(ops, maxTxnOps) {
		ctx, cancel := s.store.inThisTerm(ctx, quorumTimeout)
		_, err := s.store.client.Txn(ctx).Then(batch...).Commit()
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// Marked reports whether another node has set a mark.
func (s *Store) Marked(mark string) bool {
	r := Reader{records: s.mirror.current().records}
	return !s.Alone() && slices.ContainsFunc(r.scan(markPrefix+mark+"@"), func(rec record) bool {
		return !strings.HasSuffix(rec.key, "@"+s.Node())
	})
}

// FollowMarks calls changed with each mark that any node sets or clears, until ctx ends. If the node is
// alone, it returns at once.
func (s *Store) FollowMarks(ctx context.Context, changed func(mark string)) {
	if s.Alone() {
		return // a single node publishes no marks
	}
	last := s.mirror.current()
	report := func(key string) {
		if name, isMark := strings.CutPrefix(key, markPrefix); isMark {
			mark, _, _ := strings.Cut(name, "@")
			changed(mark)
		}
	}
	for _, rec := range (&Reader{records: last.records}).scan(markPrefix) {
		report(rec.key)
	}
	// This wakes at every change, because last would otherwise keep all the later deltas in memory.
	for s.mirror.awaitRevision(ctx, last.revision+1) == nil && ctx.Err() == nil {
		now := s.mirror.current()
		for key := range changedKeys(last.delta, now.delta) {
			report(key)
		}
		last = now
	}
}

// InSession reports whether a node has a session. Await wakes when the answer changes, but Update does not
// check it again at commit, so a change may commit on an outdated answer.
func (r *Reader) InSession(node string) bool {
	r.touch(sessionPrefix + node)
	return r.records.Has(record{key: sessionPrefix + node})
}
