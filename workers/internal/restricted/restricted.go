// Package restricted runs the hooks that the uniter does not: collect-metrics and
// meter-status-changed. They have few variables and tools, and need no controller.
package restricted

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/workers/internal/outage"
)

// ErrFailed marks a failure of the charm, as opposed to a failure of the agent.
var ErrFailed = errors.New("hook failed")

// Hook is one of a unit's restricted hooks.
type Hook struct {
	Name    string
	Agent   *agent.Agent
	Binary  string // the path of plenum-hook
	Logging *loggo.Context

	// Timeout, if set, is how long the hook may run before it is killed and counts as failed.
	Timeout time.Duration

	// Durations records the seconds that each run took. Its only label has the value "ok" or "error".
	Durations prometheus.ObserverVec
}

// CharmDir returns where the unit's charm is.
func (h Hook) CharmDir() string { return filepath.Join(h.Agent.Dir(), "charm") }

// processFile exists while the hook runs.
func (h Hook) processFile() string { return filepath.Join(h.Agent.Dir(), h.Name+".running") }

// Recover kills the processes of a hook that was still running when the previous agent died.
func (h Hook) Recover(ctx context.Context) error {
	id, found, err := files.ReadScratch[process.ID](h.processFile(), engine.Logger(ctx))
	if found {
		err = id.KillGroup(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot end the %s hook that was cut short: %w", h.Name, err)
	}
	return files.Remove(h.processFile())
}

// Run runs the hook, if the charm has it, with juju-log and the given tools. Losing the controller does not kill
// the hook, but stopping the agent does.
func (h Hook) Run(ctx context.Context, allowed hook.Tools, env ...string) error {
	cfg := h.Agent.Config()
	runner := hook.Runner{
		Unit: cfg.Tag.Id(), CharmDir: h.CharmDir(), ToolsDir: filepath.Join(h.Agent.Dir(), "tools"),
		ToolNames: tools.Names(), Binary: h.Binary, Logging: h.Logging,
	}
	toolbox := hook.Tools{"juju-log": hook.NewLog(h.Logging, runner.Unit).Tool}
	maps.Copy(toolbox, allowed)

	ctx, release := outage.Context(ctx, outage.Grace{})
	defer release()
	limited := ctx
	if h.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, h.Timeout)
		defer cancel()
	}
	began := time.Now()
	result, err := runner.Run(limited, hook.Job{
		Hook: h.Name, Tools: toolbox, Env: append([]string{"JUJU_MODEL_UUID=" + cfg.ModelUUID}, env...),
		Started: func(id process.ID) error { return files.WriteScratch(h.processFile(), id) },
	})
	if err := files.Remove(h.processFile()); err != nil {
		return err
	}

	outcome := "error"
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		err = fmt.Errorf("the %s %w: it was killed after %v", h.Name, ErrFailed, h.Timeout)
	case err != nil, result.Missing:
		return err
	case result.ExitCode != 0:
		err = fmt.Errorf("the %s %w with exit code %d", h.Name, ErrFailed, result.ExitCode)
	default:
		outcome = "ok"
	}
	h.Durations.WithLabelValues(outcome).Observe(time.Since(began).Seconds())
	return err
}
