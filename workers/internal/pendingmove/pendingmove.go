// Package pendingmove keeps, in an agent's directory, the target of a migration that the agent has validated. If the
// source is lost before it tells the agent to move, the agent can still find its model.
package pendingmove

import (
	"fmt"
	"path/filepath"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/files"
)

const format = 1

type record struct {
	Format int            `json:"format"`
	Target api.Controller `json:"target"`
}

func path(a *agent.Agent) string { return filepath.Join(a.Dir(), "migration-target.json") }

// Save records the target.
func Save(a *agent.Agent, target api.Controller) error {
	return files.WriteJSON(path(a), record{Format: format, Target: target})
}

// Load returns the target, if one is recorded.
func Load(a *agent.Agent) (target api.Controller, found bool, err error) {
	saved, found, err := files.ReadJSON[record](path(a))
	if found && saved.Format != format {
		return target, false, fmt.Errorf("%s has format %d, and this build reads only format %d",
			path(a), saved.Format, format)
	}
	return saved.Target, found, err
}

// Forget deletes the record, if there is one.
func Forget(a *agent.Agent) error { return files.Remove(path(a)) }
