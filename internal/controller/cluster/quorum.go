package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// admitPatience is how long a request waits for a node that is about to have a session.
const admitPatience = 3 * time.Second

// quorum is whether the node is in touch with a majority.
type quorum struct {
	mu     sync.Mutex
	term   context.Context // ends with the node's session; nil between two
	why    error           // it has none
	gained chan struct{}   // closed once there is a term
}

func (q *quorum) gain(term context.Context) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.term == nil {
		close(q.gained)
	}
	q.term = term
}

func (q *quorum) lose(why error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.term != nil || q.gained == nil {
		q.gained = make(chan struct{})
	}
	q.term, q.why = nil, why
}

func (q *quorum) await(ctx context.Context) (term context.Context, _ error) {
	ctx, cancel := context.WithTimeout(ctx, admitPatience)
	defer cancel()
	for {
		q.mu.Lock()
		term, why, gained := q.term, q.why, q.gained
		q.mu.Unlock()
		if term != nil {
			return term, nil
		}
		select {
		case <-gained:
		case <-ctx.Done():
			return nil, why
		}
	}
}

// Attend calls ready once the node has a session with a majority, and bounces when it has
// lost that. What depends on it is thus stopped before another node takes it over.
func Attend(ctx context.Context, n *Node, ready func(struct{})) error {
	unnote := engine.Note(ctx, "waiting for a majority of the controller's nodes")
	session, err := n.store.BeginSession(ctx)
	for err != nil {
		if n.quorum.lose(err); !pause(ctx, 200*time.Millisecond) {
			return ctx.Err()
		}
		session, err = n.store.BeginSession(ctx)
	}
	unnote()

	term, end := context.WithCancel(ctx)
	var publishing sync.WaitGroup
	if !n.store.Alone() {
		publishing.Go(func() { n.presence.publish(term, session) })
	}
	n.quorum.gain(term)
	ready(struct{}{})
	err = session.Keep(term)
	n.quorum.lose(store.ErrNoQuorum)
	end()
	if ctx.Err() != nil {
		session.End()
		publishing.Wait()
		return nil
	}
	n.cfg.Logger.Warningf("this node has stopped serving: %v", err)
	publishing.Wait()
	return dependency.ErrBounce
}

// Admit lets a request in if the node is in touch with a majority, and has caught up with it.
// The request's context ends when that no longer holds, so that its caller tries another node.
func (n *Node) Admit(ctx context.Context) (_ context.Context, done func(), err error) {
	term, err := n.quorum.await(ctx)
	if err == nil {
		err = n.store.Sync(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(term, cancel)
	return ctx, func() { stop(); cancel() }, nil
}
