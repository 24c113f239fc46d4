package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// admitTimeout is how long a request waits for the node to get a session.
const admitTimeout = 3 * time.Second

// quorum tracks whether the node is in contact with a majority.
type quorum struct {
	mu     sync.Mutex
	term   context.Context // ends with the node's session; nil between sessions
	why    error           // why there is no session
	gained chan struct{}   // closed once term is set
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
	ctx, cancel := context.WithTimeout(ctx, admitTimeout)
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

// RunQuorum calls ready once the node has a session with a majority, and bounces when the session is lost. So
// the workers that depend on it stop before another node takes over their work.
func RunQuorum(ctx context.Context, n *Node, ready func(struct{})) error {
	clearNote := engine.Note(ctx, "waiting for a majority of the controller's nodes")
	session, err := n.store.BeginSession(ctx)
	for err != nil {
		n.quorum.lose(err)
		if sleep.For(ctx, 200*time.Millisecond) != nil {
			return ctx.Err()
		}
		session, err = n.store.BeginSession(ctx)
	}
	clearNote()

	term, end := context.WithCancel(ctx)
	var publishing sync.WaitGroup
	if !n.store.Alone() {
		publishing.Go(func() { n.presence.publish(term, session) })
	}
	n.quorum.gain(term)
	ready(struct{}{})
	err = session.KeepAlive(term)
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

// Admit accepts a request if the node is in contact with a majority and has caught up with it. The returned
// context ends if the node loses that contact, so that the caller tries another node.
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
