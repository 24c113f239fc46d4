// Package upgrader keeps an agent at the version that its controller wants. When no upgrade is due, it opens a
// gate. When an upgrade is due, it fetches the binaries and restarts the agent.
package upgrader

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/version"
)

// API is the part of the controller that the worker uses.
type API interface {
	SetVersion(ctx context.Context, version string) error
	WatchUpgrade(ctx context.Context) iter.Seq2[api.Upgrade, error]
	FetchBinaries(ctx context.Context, version, dir string) error
	ReportUpgrade(ctx context.Context, report api.UpgradeReport) error
}

// Config is what the worker needs.
type Config struct {
	API     API
	Agent   *agent.Agent
	Version string // the running version
	Logger  loggo.Logger

	Steps gate.Waiter   // opens when the steps of the last upgrade have run
	Check gate.Unlocker // opened by this worker when no upgrade is due
}

// Run reports the running version, and then watches the wanted version. An older wanted version opens the gate too,
// because an agent is never downgraded. An upgrade goes ahead even if the previous upgrade's steps have not
// succeeded, because the newer version may fix them.
func Run(ctx context.Context, cfg Config) error {
	if err := supervisor.ConfirmTrial(cfg.Agent.Dir(), cfg.Version); err != nil {
		return err
	}
	if err := cfg.API.SetVersion(ctx, cfg.Version); err != nil {
		return fmt.Errorf("cannot report the agent's version: %w", err)
	}
	first := true
	for wanted, err := range cfg.API.WatchUpgrade(ctx) {
		switch {
		case err != nil:
			return err
		case version.Compare(wanted.Version, cfg.Version) > 0:
			if err := upgrade(ctx, cfg, wanted); err != nil {
				return err
			}
		case !first && !cfg.Steps.IsUnlocked():
			return fmt.Errorf("restarting to retry the upgrade steps: %w", agent.ErrRestart)
		default:
			engine.SetHealth(ctx, nil)
			cfg.Check.Unlock()
		}
		first = false
	}
	return nil
}

// upgrade returns agent.ErrRestart once the new binaries are in place, and nil if there is
// nothing to do until the next attempt.
func upgrade(ctx context.Context, cfg Config, wanted api.Upgrade) error {
	dir, trial := cfg.Agent.Dir(), supervisor.Trial{Version: wanted.Version, Attempt: wanted.Attempt}
	last, err := supervisor.LastTrial(dir)
	switch supervised := supervisor.Supervised(dir); {
	case err != nil:
		return err
	case last.Failure != "" && last.Version == trial.Version && last.Attempt == trial.Attempt:
		cfg.Check.Unlock() // after a rollback, the agent carries on at its old version
		return reportFailure(ctx, cfg, wanted, fmt.Errorf("it was rolled back to %s: %s", cfg.Version, last.Failure))
	case !supervised && cfg.Agent.Config().Tag.Kind() == names.UnitTagKind:
		engine.SetHealth(ctx, fmt.Errorf("the agent runs %s, and waits to be restarted on %s with its machine",
			cfg.Version, wanted.Version))
		return nil
	case !supervised:
		return reportFailure(ctx, cfg, wanted,
			errors.New(`the agent does not run under "plenumd supervise", so its binaries must be replaced by hand`))
	}

	defer engine.Note(ctx, "fetching version "+wanted.Version)()
	err = supervisor.BeginTrial(dir, trial, func(dir string) error {
		return cfg.API.FetchBinaries(ctx, wanted.Version, dir)
	})
	switch {
	case err == nil:
		return fmt.Errorf("upgrading from %s to %s: %w", cfg.Version, wanted.Version, agent.ErrRestart)
	case ctx.Err() != nil, errors.Is(err, api.ErrConnectionLost):
		return err
	}
	return errors.Join(err, reportFailure(ctx, cfg, wanted, err)) // the engine tries again
}

func reportFailure(ctx context.Context, cfg Config, wanted api.Upgrade, cause error) error {
	problem := fmt.Errorf("cannot upgrade to %s: %w", wanted.Version, cause)
	cfg.Logger.Errorf("%v", problem)
	engine.SetHealth(ctx, problem)
	return cfg.API.ReportUpgrade(ctx, api.UpgradeReport{Version: wanted.Version, Failure: problem.Error()})
}
