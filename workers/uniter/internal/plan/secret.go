package plan

import (
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
)

// The controller lists a unit's pending secret hooks, so State does not record them.

func (p planner) secrets() (Op, bool) {
	for _, e := range p.remote.SecretEvents {
		if p.Started && !e.Due.After(p.Now) {
			return p.run(Hook{Kind: HookKind(e.Kind), Secret: e}), true
		}
	}
	return Op{}, false
}

// secretHookObsolete reports whether a hook is about a secret that is gone, or that another leader now manages. Such a
// hook could only fail again.
func (p planner) secretHookObsolete(h Hook) bool {
	return h.Secret.ID != "" && !slices.ContainsFunc(p.remote.SecretEvents, func(e api.SecretEvent) bool {
		return e.Kind == h.Secret.Kind && e.ID == h.Secret.ID &&
			(e.Revision == h.Secret.Revision || e.Kind == api.SecretChanged)
	})
}

// SecretsDue returns when the next secret hook on a timer is due. It returns zero if there is none, or if the unit has
// not started, is in error or is dying.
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
