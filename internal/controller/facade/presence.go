package facade

import (
	"sync"

	"github.com/plenum-agents/plenum/internal/controller/state"
)

// Join counts the session's agent as connected until leave is called. For a user, leave ends the session's
// part in adding nodes.
func (s *Session) Join() (leave func()) {
	if s.role()&(anyAgent|consumer) == 0 {
		return s.invitations.leaveAll
	}
	return s.Node.Join(s.Model.UUID, s.Self())
}

func (s *Session) connected(agent string) bool { return s.Node.Connected(s.Model.UUID, agent) }

// watchPresence returns a test of whether an agent is connected. It also makes the wait or watch that owns v run again
// whenever an agent connects or disconnects.
func (s *Session) watchPresence(v state.View) state.Presence {
	v.WakeOn(s.Node.NextPresence())
	return s.connected
}

// invitations holds the presence of a client for each node that it has invited.
type invitations struct {
	mu     sync.Mutex
	leaves []func()
	ended  bool
}

func (i *invitations) add(leave func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.ended {
		leave()
		return
	}
	i.leaves = append(i.leaves, leave)
}

func (i *invitations) leaveAll() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, leave := range i.leaves {
		leave()
	}
	i.leaves, i.ended = nil, true
}
