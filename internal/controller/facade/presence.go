package facade

import "github.com/plenum-agents/plenum/internal/controller/state"

// Join counts the session's agent as connected until leave is called.
func (s *Session) Join() (leave func()) {
	if s.role()&(anyAgent|consumer) == 0 {
		return func() {}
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
