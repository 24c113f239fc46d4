package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// quorumTimeout is how long a node waits for a majority. It is long enough for two elections.
const quorumTimeout = 4 * time.Second

// ErrUnavailable matches every error that means that this node cannot serve the request now. The request itself
// may be valid, and another node may be able to serve it.
var ErrUnavailable = errors.New("the store is unavailable")

type unavailable string

func (u unavailable) Error() string      { return string(u) }
func (unavailable) Is(target error) bool { return target == ErrUnavailable }

const (
	// ErrNoQuorum refuses a request before any of it has been carried out.
	ErrNoQuorum unavailable = "the controller has no quorum: a majority of its nodes must be up, and reach one another"

	errUnconfirmed unavailable = "the controller's store did not confirm the change, " +
		"which may or may not have been made"
	errStopped unavailable = "the controller's store has stopped"
)

// awaitReady waits until etcd has caught up. A node that has run before stops waiting if it finds no majority,
// so that it can start and report the problem to its clients.
func (s *Store) awaitReady(ctx context.Context) error {
	var giveUp <-chan time.Time
	resp, err := s.client.Get(ctx, formatKey, clientv3.WithSerializable())
	if err == nil && len(resp.Kvs) > 0 && len(s.server.Cluster().Members()) > 1 {
		giveUp = time.After(quorumTimeout)
	}
	select {
	case <-s.server.ReadyNotify():
	case <-giveUp:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// electSelf makes a new, single member the leader without waiting for its election timeout. Short ticks would
// do that too, but would wake an idle controller a hundred times a second. Do not call it for a member that has
// a log to replay: raft panics if a campaign starts while etcd compacts that log.
func (s *Store) electSelf(ctx context.Context) {
	self := uint64(s.server.MemberID())
	for s.server.Lead() != self && ctx.Err() == nil {
		// Raft ignores this message until it has loaded its member. On an error, the election timeout still works.
		campaign := &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self}
		if err := s.server.Process(ctx, campaign); err != nil {
			return
		}
		_ = sleep.For(ctx, time.Millisecond)
	}
}

// followElections begins the first term, and returns a loop that begins a new term after each election.
func (s *Store) followElections() func() {
	begin := func() (<-chan struct{}, context.CancelFunc) {
		elected := s.server.LeaderChangedNotify()
		term, end := context.WithCancel(s.life)
		s.term.Store(&term)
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

// inThisTerm returns a context that ends after a timeout or at the next election. It is for a request that is
// better resent than waited for once the leader has changed.
func (s *Store) inThisTerm(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	stop := context.AfterFunc(*s.term.Load(), cancel)
	return ctx, func() { stop(); cancel() }
}

// Sync returns once reads see every change that any node had acknowledged when it was called.
func (s *Store) Sync(ctx context.Context) error {
	if s.Alone() {
		return nil // Update already waits for the mirror
	}
	bounded, cancel := context.WithTimeout(ctx, quorumTimeout)
	defer cancel()
	for bounded.Err() == nil && s.life.Err() == nil {
		if s.server.LinearizableReadNotify(bounded) == nil &&
			s.mirror.awaitRevision(bounded, s.server.KV().Rev()) == nil {
			return nil
		}
		_ = sleep.For(bounded, 10*time.Millisecond) // there has been an election
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return ErrNoQuorum
}

// commit runs a transaction, and waits until the mirror has it. It takes no context, so that the caller learns
// the outcome whenever that is possible.
func (s *Store) commit(conditions []clientv3.Cmp, ops ...clientv3.Op) (succeeded bool, err error) {
	if err := s.liftAlarms(); err != nil {
		return false, err
	}
	resp, err := s.client.Txn(*s.term.Load()).If(conditions...).Then(ops...).Commit()
	if err != nil {
		return false, s.writeError(err)
	}
	if s.mirror.awaitRevision(s.life, resp.Header.Revision) != nil {
		return false, errUnconfirmed
	}
	return resp.Succeeded, nil
}

func (s *Store) writeError(err error) error {
	//nolint:errorlint // the end of a term must not look like the caller's own cancellation
	return fmt.Errorf("%w (%v)", errUnconfirmed, err)
}
