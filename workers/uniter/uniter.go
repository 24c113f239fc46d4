// Package uniter runs a unit's charm.
//
// It reads the unit's desired state, asks package plan for the next step, takes it,
// and commits its progress together with whatever the step wrote. A failed hook is
// a state of the unit, not an error of the worker, which keeps running but is marked as degraded.
//
// It may be killed at any line. A journal on disk says what to commit in that case,
// and a sequence number makes committing it twice harmless.
package uniter

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/jujuexec"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
	"github.com/plenum-agents/plenum/workers/retrystrategy"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// Leadership reports whether the unit is the leader, and will remain so for a while.
type Leadership interface {
	ClaimLeader(ctx context.Context) (bool, error)
}

// Config is what the worker needs.
type Config struct {
	// API is the whole client, since the hook tools use nearly all of it.
	API   api.UnitClient
	Agent *agent.Agent

	Leadership  Leadership
	Retry       retrystrategy.Strategy
	CharmDir    fortress.Guard // open while others may run the charm's code
	MachineLock *machinelock.Lock

	// LeadershipGuarantee is how long a "yes" from Leadership holds. Zero means 30 seconds.
	LeadershipGuarantee time.Duration

	HookBinary string // the path of plenum-hook
	CacheDir   string // for charms' Python dependencies; units may share it
	MayUseApt  bool   // to install Python and pip for such a charm

	// CanReboot promises that the machine reboots after Run has returned agent.ErrReboot. Run then keeps the machine
	// lock, and every later Run returns that error too, until the machine has rebooted.
	CanReboot bool

	Extensions extension.Set // for their hook tools

	Logging    *loggo.Context
	Registerer prometheus.Registerer
}

const defaultGuarantee = 30 * time.Second

type uniter struct {
	Config
	name    string
	logger  loggo.Logger
	runner  *hook.Runner
	metrics metrics
	tools   toolAPI // of the latest hook or action

	commands     *jujuexec.Server
	afterCommand bool // the last step was a command

	state    plan.State
	sequence int64
	unpacked string // the URL of the charm that is completely unpacked, if any

	storageDirs map[api.StorageID]string // of the instances that this uniter has prepared

	// What the controller has been told; see status.go.
	hookStatus    *hookStatus  // of the latest hook
	reported      api.Revision // the last that this uniter has reported as handled, or 0
	executing     bool         // a hook or a deploy has made the status "executing" since that report
	committedIdle bool         // the last commit has made the next report

	retryAt         time.Time // zero unless a failure is to be retried
	statusUpdatedAt time.Time
}

// Run runs the unit until ctx ends. It returns agent.ErrTerminate once the unit is
// dead, and agent.ErrReboot when the charm asks for a reboot.
//
// If the engine stops it because an input has changed, Run first lets a running hook or action finish. Give its
// manifold a StopTimeout of engine.Forever.
func Run(ctx context.Context, cfg Config) error {
	u := &uniter{
		Config: cfg, name: cfg.Agent.Config().Tag.Id(), logger: cfg.Logging.GetLogger("plenum.worker.uniter"),
		metrics: newMetrics(cfg.Registerer), statusUpdatedAt: time.Now(), storageDirs: map[api.StorageID]string{},
	}
	added, err := tools.ExtensionNames(extend.SetOf(cfg.Extensions))
	if err != nil {
		return err
	}
	u.runner = &hook.Runner{
		Unit: u.name, CharmDir: u.path("charm"), Logging: cfg.Logging,
		ToolNames: append(tools.Names(), added...), ToolsDir: u.path("tools"), Binary: cfg.HookBinary,
	}
	engine.SetReport(ctx, func() map[string]any { return map[string]any{"machine-lock": cfg.MachineLock.Report()} })

	err = u.recover(ctx)
	if err == nil {
		err = u.checkHookBinary()
	}
	if err == nil {
		err = u.loop(ctx)
	}
	if errors.Is(err, files.ErrDamaged) {
		err = errors.Join(err, u.reportDamage(ctx, err))
	}
	if errors.Is(err, api.ErrDead) || (errors.Is(err, api.ErrNotFound) && u.isRemoved(ctx)) {
		return agent.ErrTerminate
	}
	return err
}

// isRemoved reports whether the controller says that the unit is gone, as after a removal by force.
func (u *uniter) isRemoved(ctx context.Context) bool {
	_, err := u.API.Progress(ctx)
	return errors.Is(err, api.ErrNotFound)
}

// checkHookBinary refuses a damaged plenum-hook, with which every hook tool might succeed and do nothing.
func (u *uniter) checkHookBinary() error {
	if !binaries.IsDamaged(u.HookBinary) {
		return nil
	}
	return fmt.Errorf("cannot run hooks: %s is %w; replace it with a good copy", u.HookBinary, files.ErrDamaged)
}

// reportDamage puts the unit in error, because restarting the uniter will not mend a file. The error is not part of
// the unit's progress, so it ends by itself when the file has been replaced.
func (u *uniter) reportDamage(ctx context.Context, damage error) error {
	remote, err := u.API.Read(ctx)
	if err != nil {
		return err
	}
	status := api.Status{Code: api.StatusError, Message: damage.Error()}
	return u.API.SetHandled(ctx, api.Handled{By: api.ByUniter, Revision: remote.Revision, Status: &status})
}

func (u *uniter) path(name string) string { return filepath.Join(u.Agent.Dir(), name) }

func (u *uniter) loop(ctx context.Context) error {
	changes := reconcile.Follow(ctx, u.API.Watch)
	defer changes.Close()
	commands, err := jujuexec.Listen(ctx, u.Agent.Dir(), changes.Poke)
	if err != nil {
		return err
	}
	defer commands.Close()
	u.commands = commands
	var wake time.Time
	for {
		if err := changes.Wait(ctx, wake); err != nil {
			return err
		}
		remote, err := u.catchUp(ctx)
		if err != nil {
			return err
		}
		if err := u.tidyStorage(ctx, remote); err != nil {
			return err
		}
		if err := u.reportHandled(ctx, remote.Revision); err != nil {
			return err
		}
		wake = reconcile.Earliest(u.retryAt, u.updateStatusAt(remote), u.state.SecretsDue(remote))
	}
}

// catchUp takes steps until there is nothing to do, and returns the remote state that it has caught up with.
func (u *uniter) catchUp(ctx context.Context) (remote api.Unit, err error) {
	for {
		if err := u.guardCharmDir(ctx, u.state.Serving() && u.unpacked == u.state.Charm.URL); err != nil {
			return api.Unit{}, err
		}
		if u.committedIdle {
			return remote, nil // if the unit has changed since it was read, the watch says so
		}
		var op plan.Op
		remote, op, err = u.step(ctx)
		if err != nil || op.Kind == plan.Idle {
			return remote, err
		}
	}
}

func (u *uniter) step(ctx context.Context) (api.Unit, plan.Op, error) {
	remote, op, err := u.nextOp(ctx)
	if err != nil {
		return remote, op, err
	}
	if op.Kind == plan.Deploy || op.Hook.Kind == plan.Stop {
		// Lock the charm's directory before taking the machine lock, because a worker that is using the directory may
		// be waiting for the machine lock.
		if err := u.guardCharmDir(ctx, false); err != nil {
			return remote, op, err
		}
	}
	if !needsMachineLock(op) {
		return remote, op, u.execute(ctx, op, remote)
	}
	release, err := u.lockMachine(ctx, op)
	if err != nil {
		return remote, op, err
	}
	defer func() {
		// Before a reboot the lock is kept, so that no other unit begins a hook that the shutdown would kill.
		if !u.CanReboot || !errors.Is(err, agent.ErrReboot) {
			release()
		}
	}()
	// The wait may have been long. If another step is now due, return so that the caller starts again.
	remote, again, err := u.nextOp(ctx)
	if err != nil || describe(again) != describe(op) {
		return remote, op, err
	}
	err = u.execute(ctx, again, remote)
	return remote, again, err
}

func needsMachineLock(op plan.Op) bool {
	switch op.Kind {
	case plan.RunHook, plan.Deploy, plan.RunCommand, plan.Reboot:
		return true
	}
	return op.Kind == plan.RunAction && !op.Action.Parallel
}

// lockMachine takes the machine lock. If that is slow, the unit's status says so.
func (u *uniter) lockMachine(ctx context.Context, op plan.Op) (release func(), err error) {
	if u.state.Failure() == nil && !op.Hook.OnTimer() {
		patience := time.Second
		if u.executing {
			patience = 5 * time.Second // the status already shows that the unit is busy
		}
		statusSet := make(chan struct{})
		slow := time.AfterFunc(patience, func() {
			defer close(statusSet)
			// This status is only informational. If the controller is unreachable, the step itself will fail.
			status := api.Status{Code: api.StatusExecuting, Message: "waiting for the machine lock"}
			_ = u.API.SetAgentStatus(ctx, status)
		})
		defer func() {
			if !slow.Stop() {
				<-statusSet
			}
		}()
	}
	return u.MachineLock.Acquire(ctx, machinelock.Request{Agent: u.name, Worker: "uniter", Comment: describe(op)})
}

func (u *uniter) nextOp(ctx context.Context) (api.Unit, plan.Op, error) {
	remote, err := u.API.Read(ctx)
	if err != nil {
		return remote, plan.Op{}, fmt.Errorf("cannot read the unit: %w", err)
	}
	return remote, u.planFrom(u.state, remote), nil
}

func (u *uniter) planFrom(state plan.State, remote api.Unit) plan.Op {
	due := func(at time.Time) bool { return !at.IsZero() && !time.Now().Before(at) }
	return plan.Next(plan.Local{
		State: state, Unpacked: u.unpacked != "" && u.unpacked == state.Charm.URL, ThisBoot: process.Boot(),
		RetryDue: due(u.retryAt), UpdateStatusDue: due(u.updateStatusAt(remote)), Now: time.Now(),
		CommandWaiting: u.commands.Waiting(), AfterCommand: u.afterCommand,
	}, remote)
}

// updateStatusAt returns when update-status is due, or zero if the unit has not started, is in error or is dying.
func (u *uniter) updateStatusAt(remote api.Unit) time.Time {
	if !u.state.Started || u.state.Failure() != nil || remote.Life != api.Alive {
		return time.Time{}
	}
	return u.statusUpdatedAt.Add(remote.Model.UpdateStatusInterval)
}

func (u *uniter) guardCharmDir(ctx context.Context, open bool) error {
	if open {
		return u.CharmDir.Unlock()
	}
	return u.CharmDir.Lockdown(ctx)
}
