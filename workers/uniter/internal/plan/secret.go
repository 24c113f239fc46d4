package plan

import (
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
)

// The controller lists the secret hooks that a unit owes, so State has nothing on them.

func (p planner) secrets() (Op, bool) {
	for _, e := range p.remote.SecretEvents {
		if p.Started && !e.Due.After(p.Now) {
			return p.run(Hook{Kind: HookKind(e.Kind), Secret: e}), true
		}
	}
	return Op{}, false
}

// secretLapsed reports whether a hook is about a secret that has gone, or has passed
// to another leader. It could only fail again.
func (p planner) secretLapsed(h Hook) bool {
	return h.Secret.ID != "" && !slices.ContainsFunc(p.remote.SecretEvents, func(e api.SecretEvent) bool {
		return e.Kind == h.Secret.Kind && e.ID == h.Secret.ID && (e.Revision == h.Secret.Revision || e.Kind == api.SecretChanged)
	})
}

// SecretsDue returns when the next secret hook on a timer is due, or zero if there
// is none or the unit is in no state for it.
func (s State) SecretsDue(remote api.Unit) (due time.Time) {
	if !s.Started || s.Failure() != nil || remote.Life != api.Alive {
		return due
	}
	for _, e := range remote.SecretEvents {
		if !e.Due.IsZero() && (due.IsZero() || e.Due.Before(due)) {
			due = e.Due
		}
	}
	return due
}
