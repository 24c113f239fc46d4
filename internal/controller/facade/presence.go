package facade

import (
	"sync"
)

// Presence knows which agents are connected. The zero value knows of none.
type Presence struct {
	mu      sync.Mutex
	counts  map[presenceKey]int
	changed chan struct{} // nil while nobody waits
}

type presenceKey struct{ model, agent string }

// Join counts a session's agent as connected until leave is called.
func (p *Presence) Join(s *Session) (leave func()) {
	if s.role()&(anyAgent|consumer) == 0 {
		return func() {}
	}
	key := presenceKey{s.Model.UUID, s.Self()}
	p.add(key, +1)
	return func() { p.add(key, -1) }
}

func (p *Presence) add(key presenceKey, delta int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.counts == nil {
		p.counts = map[presenceKey]int{}
	}
	if p.counts[key] += delta; p.counts[key] == 0 {
		delete(p.counts, key)
	}
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// nextChange returns a channel that is closed when an agent next comes or goes.
func (p *Presence) nextChange() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.changed
}

func (s *Session) connected(agent string) bool {
	s.Presence.mu.Lock()
	defer s.Presence.mu.Unlock()
	return s.Presence.counts[presenceKey{s.Model.UUID, agent}] > 0
}
