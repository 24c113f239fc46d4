// Package upgradesteps upgrades an agent's data to the running version, and then opens a gate.
package upgradesteps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/version"
)

const (
	attempts   = 5
	retryDelay = 2 * time.Minute
)

// Step is one change that an upgrade makes to an agent's data. It must be safe to repeat.
type Step struct {
	// Version is the first version that needs the step, such as 1.2.0. A step with no version runs at every
	// upgrade, before the others.
	Version string

	Description string
	Run         func(ctx context.Context, a *agent.Agent) error
}

// API is the part of the controller that the worker uses.
type API interface {
	ReportUpgrade(ctx context.Context, report api.UpgradeReport) error
}

// Config is what the worker needs.
type Config struct {
	API    API
	Agent  *agent.Agent
	Gate   *gate.Lock
	Logger loggo.Logger

	// From is the version of the agent's data, and To is the running version.
	From, To string
	Steps    []Step

	// PreCheck must pass before any step is run. The default is [CheckDisk].
	PreCheck func(ctx context.Context, a *agent.Agent) error
}

// Run runs the steps that are due, opens the gate and returns. If the steps keep failing, it reports the failure in
// the agent's status, and leaves the gate closed until an operator acts.
func Run(ctx context.Context, cfg Config) error {
	// Once a step has touched the agent's data, there is no going back to the old binaries.
	if err := supervisor.ConfirmTrial(cfg.Agent.Dir(), cfg.To); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := upgrade(ctx, cfg)
		if err == nil {
			cfg.Gate.Unlock()
			return cfg.API.ReportUpgrade(ctx, api.UpgradeReport{Version: cfg.To})
		}
		if ctx.Err() != nil || errors.Is(err, api.ErrConnectionLost) {
			return err
		}
		err = fmt.Errorf("cannot upgrade from %s to %s (attempt %d of %d): %w",
			cfg.From, cfg.To, attempt, attempts, err)
		cfg.Logger.Errorf("%v", err)
		engine.SetHealth(ctx, err)
		report := api.UpgradeReport{Version: cfg.To, Failure: err.Error()}
		if err := cfg.API.ReportUpgrade(ctx, report); err != nil || attempt == attempts {
			return err
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
			return nil
		}
	}
}

func upgrade(ctx context.Context, cfg Config) error {
	switch order := version.Compare(cfg.From, cfg.To); {
	case order == 0, cfg.Gate.IsUnlocked():
		return nil
	case order > 0:
		return errors.New("an agent cannot be downgraded")
	}
	check := cfg.PreCheck
	if check == nil {
		check = CheckDisk
	}
	if err := check(ctx, cfg.Agent); err != nil {
		return fmt.Errorf("the check before the upgrade failed: %w", err)
	}
	inOrder := slices.SortedStableFunc(slices.Values(cfg.Steps), func(a, b Step) int {
		return version.Compare(a.Version, b.Version)
	})
	for _, step := range inOrder {
		if step.Version != "" && !version.Valid(step.Version) {
			return fmt.Errorf("the step %q has the version %q, which is not of the form 1.2.3",
				step.Description, step.Version)
		}
		inRange := version.Compare(step.Version, cfg.From) > 0 && version.Compare(step.Version, cfg.To) <= 0
		if step.Version == "" || inRange {
			if err := run(ctx, cfg, step); err != nil {
				return fmt.Errorf("%s: %w", step.Description, err)
			}
		}
	}
	if err := wrench.At(ctx, "upgrade-steps-"+cfg.Agent.Config().Tag.Kind()); err != nil {
		return err
	}
	// A controller keeps the earlier binaries, for the models that still run them.
	if cfg.Agent.Config().Tag.Kind() != names.ControllerAgentTagKind {
		if err := supervisor.DropEarlierVersions(cfg.Agent.Dir(), cfg.To); err != nil {
			cfg.Logger.Warningf("cannot delete the earlier binaries: %v", err)
		}
	}
	// This also rewrites agent.conf in the format of this build.
	return cfg.Agent.Change(func(c *agent.Config) { c.UpgradedTo = cfg.To })
}

func run(ctx context.Context, cfg Config, step Step) error {
	cfg.Logger.Infof("running the upgrade step %q", step.Description)
	defer engine.Note(ctx, "running the step: "+step.Description)()
	return step.Run(ctx, cfg.Agent)
}
