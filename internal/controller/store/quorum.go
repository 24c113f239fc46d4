package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// quorumPatience is how long a node waits for a majority. An election fits in it twice.
const quorumPatience = 4 * time.Second

// ErrUnavailable matches every error that says nothing about the request, but only that
// this node cannot serve it now. Another node may be able to.
var ErrUnavailable = errors.New("the store is unavailable")

type unavailable string

func (u unavailable) Error() string      { return string(u) }
func (unavailable) Is(target error) bool { return target == ErrUnavailable }

const (
	// ErrNoQuorum refuses a request, of which nothing has been done.
	ErrNoQuorum unavailable = "the controller has no quorum: a majority of its nodes must be up, and reach one another"

	errUnconfirmed unavailable = "the controller's store did not confirm the change, which may or may not have been made"
	errStopped     unavailable = "the controller's store has stopped"
)

// awaitReady waits until etcd has caught up. A node that has run before does without if
// it finds no majority, so that it can at least tell its clients so.
func (s *Store) awaitReady(ctx context.Context) error {
	var giveUp <-chan time.Time
	if resp, err := s.client.Get(ctx, formatKey, clientv3.WithSerializable()); err == nil && len(resp.Kvs) > 0 && len(s.server.Cluster().Members()) > 1 {
		giveUp = time.After(quorumPatience)
	}
	select {
	case <-s.server.ReadyNotify():
	case <-giveUp:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// electSelf spares a new, lone member its election timeout. Short ticks would do that too, but
// would then wake an idle controller a hundred times a second. It is not for a member with a log
// to replay: raft panics if it is asked to stand just as etcd compacts that.
func (s *Store) electSelf(ctx context.Context) {
	self := uint64(s.server.MemberID())
	for s.server.Lead() != self && ctx.Err() == nil {
		// Raft ignores this until it knows of its member. If it fails, the timeout still comes.
		if err := s.server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self}); err != nil {
			return
		}
		pause(ctx, time.Millisecond)
	}
}

// followElections begins the first reign, and returns the loop that begins the others.
func (s *Store) followElections() func() {
	begin := func() (<-chan struct{}, context.CancelFunc) {
		elected := s.server.LeaderChangedNotify()
		reign, end := context.WithCancel(s.life)
		s.reign.Store(&reign)
		return elected, end
	}
	elected, end := begin()
	return func() {
		for {
			select {
			case <-elected:
			case <-s.life.Done():
				return
			}
			endLast := end
			elected, end = begin()
			endLast()
		}
	}
}

// inThisReign bounds a request that is better sent again than waited for after an election.
func (s *Store) inThisReign(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	stop := context.AfterFunc(*s.reign.Load(), cancel)
	return ctx, func() { stop(); cancel() }
}

// Sync returns once reads see every change that any node had acknowledged when it was called.
func (s *Store) Sync(ctx context.Context) error {
	if s.Alone() {
		return nil // Update has seen to it
	}
	patience, cancel := context.WithTimeout(ctx, quorumPatience)
	defer cancel()
	for patience.Err() == nil && s.life.Err() == nil {
		if s.server.LinearizableReadNotify(patience) == nil && s.mirror.reach(patience, s.server.KV().Rev()) == nil {
			return nil
		}
		pause(patience, 10*time.Millisecond) // there has been an election
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return ErrNoQuorum
}

// commit makes a transaction, and waits for the mirror to have it. It takes no context,
// so that the caller learns the outcome if there is any way to.
func (s *Store) commit(conditions []clientv3.Cmp, ops ...clientv3.Op) (succeeded bool, err error) {
	resp, err := s.client.Txn(*s.reign.Load()).If(conditions...).Then(ops...).Commit()
	if err != nil {
		return false, s.writeError(err)
	}
	if s.mirror.reach(s.life, resp.Header.Revision) != nil {
		return false, errUnconfirmed
	}
	return resp.Succeeded, nil
}

func (s *Store) writeError(err error) error {
	if errors.Is(err, rpctypes.ErrNoSpace) {
		return fmt.Errorf("%w of %d MiB", ErrFull, s.server.Cfg.QuotaBackendBytes>>20)
	}
	return fmt.Errorf("%w (%v)", errUnconfirmed, err) //nolint:errorlint // a cancelled reign is not the caller's cancellation
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
