package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// presence counts the connections of agents to this node. Other nodes see them as marks in this node's store
// session, so they disappear when the session ends.
type presence struct {
	mu          sync.Mutex
	counts      map[string]int  // by MODEL/AGENT
	unpublished map[string]bool // the agents whose marks need updating

	unchanged context.Context // ends at the next change; nil while nobody waits
	change    context.CancelFunc
}

// Join counts an agent as connected until leave is called.
func (n *Node) Join(model, agent string) (leave func()) {
	key := model + "/" + agent
	n.presence.add(key, +1, !n.store.Alone())
	return func() { n.presence.add(key, -1, !n.store.Alone()) }
}

// Connected reports whether an agent is connected to any node.
func (n *Node) Connected(model, agent string) bool {
	key := model + "/" + agent
	n.presence.mu.Lock()
	here := n.presence.counts[key] > 0
	n.presence.mu.Unlock()
	return here || n.store.Marked(key)
}

// NextPresence returns a context that ends when any agent next connects or disconnects.
func (n *Node) NextPresence() context.Context { return n.presence.next() }

func (p *presence) add(key string, delta int, publish bool) {
	p.mu.Lock()
	p.counts[key] += delta
	if p.counts[key] == 0 {
		delete(p.counts, key)
	}
	if publish {
		p.unpublished[key] = true
	}
	p.mu.Unlock()
	p.announce()
}

func (p *presence) announce() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unchanged != nil {
		p.change()
		p.unchanged = nil
	}
}

func (p *presence) next() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unchanged == nil {
		p.unchanged, p.change = context.WithCancel(context.Background())
	}
	return p.unchanged
}

// publish keeps a new session's marks up to date until ctx ends. Changes during one write are batched into the next.
func (p *presence) publish(ctx context.Context, session *store.Session) {
	marks := map[string]bool{}
	for ctx.Err() == nil {
		changed := p.next().Done()
		p.mu.Lock()
		for key := range p.unpublished {
			marks[key] = p.counts[key] > 0
		}
		clear(p.unpublished)
		p.mu.Unlock()
		if err := session.SetMarks(ctx, marks); err != nil {
			_ = sleep.For(ctx, 100*time.Millisecond)
			continue
		}
		clear(marks)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
