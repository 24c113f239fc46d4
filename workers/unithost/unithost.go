// Package unithost runs an agent for each unit that is recorded on a machine's disk.
//
// It needs nothing but that disk, so units outlive the machine agent's connection.
// A unit is recorded by the agent.conf in its directory, units/TAG.
package unithost

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/juju/loggo"
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/storage"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

// Config is what the worker needs.
type Config struct {
	Agent  *agent.Agent // the machine's agent
	Logger loggo.Logger

	// RunUnit runs a unit's agent until ctx ends, as with engine.Host. If it returns
	// agent.ErrTerminate the unit is removed. agent.ErrReboot and agent.ErrRestart end
	// the host too. After any other error it is called again, with backoff.
	RunUnit func(ctx context.Context, unit *agent.Agent) error

	// UnitsChanged, if set, is called before a new unit starts, and after a unit's directory has been deleted. Several
	// calls may run at once.
	UnitsChanged func()
}

// Host runs the units on a machine.
type Host struct {
	cfg    Config
	ctx    context.Context
	cancel context.CancelCauseFunc
	wg     sync.WaitGroup

	mu    sync.Mutex
	units map[string]*unit
}

type unit struct {
	stop    context.CancelFunc
	stopped chan struct{}
	problem error // guarded by Host.mu
}

// Run runs the recorded units, and those that are added, until ctx ends.
func Run(ctx context.Context, cfg Config, ready func(*Host)) error {
	h := &Host{cfg: cfg, units: map[string]*unit{}}
	h.ctx, h.cancel = context.WithCancelCause(ctx)
	if err := h.load(); err != nil {
		h.cancel(fmt.Errorf("cannot read the machine's units: %w", err))
	} else {
		ready(h)
	}
	<-h.ctx.Done()
	h.mu.Lock() // waits for a start in progress; later calls see that ctx has ended
	cause := context.Cause(h.ctx)
	h.mu.Unlock()
	h.wg.Wait()
	return cause
}

func (h *Host) root() string { return filepath.Join(h.cfg.Agent.Dir(), "units") }

func (h *Host) dir(name string) string {
	return filepath.Join(h.root(), names.NewUnitTag(name).String())
}

func (h *Host) load() error {
	entries, err := os.ReadDir(h.root())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		tag, err := names.ParseUnitTag(entry.Name())
		if err != nil {
			continue
		}
		// A directory with no config is partly created or partly removed. The deployer finishes either job.
		if _, err := os.Stat(filepath.Join(h.dir(tag.Id()), agent.ConfigFile)); !errors.Is(err, os.ErrNotExist) {
			h.start(tag.Id())
		}
	}
	return nil
}

// Units returns the names of the recorded units, sorted.
func (h *Host) Units() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.units))
}

// Report is part of dependency.Reporter.
func (h *Host) Report() map[string]any { return map[string]any{"units": h.Units()} }

// Add records a unit and starts its agent.
func (h *Host) Add(cfg agent.Config) error {
	if _, err := agent.Create(h.dir(cfg.Tag.Id()), cfg); err != nil {
		return err
	}
	h.unitsChanged()
	h.start(cfg.Tag.Id())
	return nil
}

func (h *Host) unitsChanged() {
	if h.cfg.UnitsChanged != nil {
		h.cfg.UnitsChanged()
	}
}

// Remove stops a unit's agent, and deletes its record and its files.
func (h *Host) Remove(ctx context.Context, name string) error {
	if err := h.stop(ctx, name); err != nil {
		return err
	}
	return h.deleteFiles(name)
}

// Damaged returns the recorded units whose agent.conf is damaged.
func (h *Host) Damaged() []string {
	return slices.DeleteFunc(h.Units(), func(name string) bool {
		_, err := agent.Open(h.dir(name))
		return !errors.Is(err, files.ErrDamaged)
	})
}

// Repair replaces a unit's agent.conf, and restarts its agent. It keeps the unit's other files, and a copy of the old
// config as agent.conf.damaged.
func (h *Host) Repair(ctx context.Context, cfg agent.Config) error {
	name := cfg.Tag.Id()
	if err := h.stop(ctx, name); err != nil {
		return err
	}
	// The old file is copied, not moved, because a unit that has no config is installed again from the start.
	path := filepath.Join(h.dir(name), agent.ConfigFile)
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := files.WritePrivate(path+".damaged", old); err != nil {
		return err
	}
	if _, err := agent.Create(h.dir(name), cfg); err != nil {
		return err
	}
	h.mu.Lock()
	delete(h.units, name)
	h.mu.Unlock()
	h.start(name)
	return nil
}

// stop stops a unit's agent, and waits for it.
func (h *Host) stop(ctx context.Context, name string) error {
	h.mu.Lock()
	u := h.units[name]
	h.mu.Unlock()
	if u != nil {
		u.stop()
		select {
		case <-u.stopped:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// deleteFiles deletes the unit's config before the rest of its directory, so that files left by a crash are never run
// as a unit. Storage outside that directory goes first of all, since nothing would look for it later.
func (h *Host) deleteFiles(name string) error {
	if err := storage.Unit(h.dir(name)).Release(); err != nil {
		return err
	}
	if err := files.Remove(filepath.Join(h.dir(name), agent.ConfigFile)); err != nil {
		return err
	}
	if err := files.RemoveAll(h.dir(name)); err != nil {
		return err
	}
	h.unitsChanged()
	h.setProblem(name, nil)
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.units, name)
	return nil
}

func (h *Host) start(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.units[name] != nil || h.ctx.Err() != nil {
		return
	}
	ctx, stop := context.WithCancel(h.ctx)
	u := &unit{stop: stop, stopped: make(chan struct{})}
	h.units[name] = u
	h.wg.Go(func() {
		defer close(u.stopped)
		defer stop()
		h.keepRunning(ctx, name)
	})
}

func (h *Host) keepRunning(ctx context.Context, name string) {
	for failures := 1; ; failures++ {
		switch err := h.runOnce(ctx, name); {
		case errors.Is(err, agent.ErrTerminate):
			if err := h.deleteFiles(name); err != nil {
				h.cfg.Logger.Warningf("cannot delete the dead unit %s: %v", name, err) // the deployer tries too
			}
			return
		case errors.Is(err, agent.ErrReboot), errors.Is(err, agent.ErrRestart):
			h.cancel(fmt.Errorf("unit %s: %w", name, err))
			return
		case ctx.Err() != nil:
			return
		default:
			err = fmt.Errorf("cannot run unit %s: %w", name, err)
			h.cfg.Logger.Errorf("%v", err)
			h.setProblem(name, err)
		}
		select {
		case <-time.After(reconcile.Delay(failures)):
		case <-ctx.Done():
			return
		}
	}
}

func (h *Host) runOnce(ctx context.Context, name string) error {
	// agent.Run takes the same lock, so a unit cannot also run in a separate process.
	lock := flock.New(h.dir(name), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another process is running its agent")
	}
	a, err := agent.Open(h.dir(name))
	if err != nil {
		return err
	}
	if err := service.OpenToWorkloads(a.Dir()); err != nil {
		return err
	}
	h.setProblem(name, nil)
	return h.cfg.RunUnit(ctx, a)
}

// setProblem records why a unit cannot run, or clears the record, and updates the host's health.
func (h *Host) setProblem(name string, problem error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if u := h.units[name]; u != nil {
		u.problem = problem
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(h.units)) {
		problems = append(problems, h.units[name].problem)
	}
	engine.SetHealth(h.ctx, errors.Join(problems...))
}
