package cluster

import (
	"context"
	"strings"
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

	latest *presenceChange

	unchanged context.Context // ends at the next change; nil while nobody waits
	change    context.CancelFunc
}

// presenceChange is a link in the list of connections and disconnections. Only followers keep the earlier links.
type presenceChange struct {
	key  string
	next *presenceChange
}

// PresenceChanges lists the agents of one model that connect or disconnect. It is not safe for concurrent use.
type PresenceChanges struct {
	presence *presence
	prefix   string
	taken    *presenceChange
}

// FollowPresence starts to list a model's changes of presence. They use memory until they are taken.
func (n *Node) FollowPresence(model string) *PresenceChanges {
	n.presence.mu.Lock()
	defer n.presence.mu.Unlock()
	return &PresenceChanges{presence: &n.presence, prefix: model + "/", taken: n.presence.latest}
}

// Take returns the agents that have connected or disconnected since the last call.
func (c *PresenceChanges) Take() (agents []string) {
	c.presence.mu.Lock()
	defer c.presence.mu.Unlock()
	for c.taken.next != nil {
		c.taken = c.taken.next
		if agent, inModel := strings.CutPrefix(c.taken.key, c.prefix); inModel {
			agents = append(agents, agent)
		}
	}
	return agents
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
	p.announce(key)
}

func (p *presence) announce(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest.next = &presenceChange{key: key}
	p.latest = p.latest.next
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
