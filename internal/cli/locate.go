package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/cli/enginecmd"
)

// agentTimeout is how long an agent has to answer. One that is frozen never does.
const agentTimeout = 5 * time.Second

// agentProcess is a controller or a machine agent on this host.
type agentProcess struct {
	name, dir string
}

// agentProcesses finds the model's controller and then its machines, from files alone.
func agentProcesses(m *model) ([]agentProcess, error) {
	dir := filepath.Join(m.controller.LocalDir, m.uuid)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the model's machines: %w", err)
	}
	var machines []agentProcess
	for _, entry := range entries {
		if _, err := names.ParseMachineTag(entry.Name()); err == nil {
			machines = append(machines, agentProcess{entry.Name(), filepath.Join(dir, entry.Name())})
		}
	}
	slices.SortFunc(machines, func(a, b agentProcess) int { return compareNames(a.name, b.name) })
	return slices.Insert(machines, 0, agentProcess{"controller", m.home.DataDir(m.controller.Name)}), nil
}

func (p agentProcess) find() (introspect.Info, error) {
	info, err := introspect.Find(p.dir)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.name, err)
	}
	return info, err
}

// Snapshot, like the other methods of [ui.Agent], finds the agent anew at each call.
func (p agentProcess) Snapshot(ctx context.Context, engineName string) (engine.Snapshot, error) {
	info, err := p.find()
	if err != nil {
		return engine.Snapshot{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, agentTimeout, fmt.Errorf("no answer within %v", agentTimeout))
	defer cancel()
	snap, err := introspect.NewClient(info.Socket).Snapshot(ctx, engineName)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.name, err)
	}
	return snap, err
}

// agentEngine is what a user means by AGENT: an engine, and the process that has it.
type agentEngine struct {
	name   string
	host   agentProcess
	engine string // "" for the process's root
}

func (a agentEngine) target() (enginecmd.Target, error) {
	info, err := a.host.find()
	return enginecmd.Target{Name: a.name, Socket: info.Socket, Engine: a.engine}, err
}

// findAgent returns the named agent, which may be down.
func findAgent(ctx context.Context, m *model, name string) (agentEngine, error) {
	processes, err := agentProcesses(m)
	if err != nil {
		return agentEngine{}, err
	}
	if name == "model" {
		return agentEngine{name, processes[0], "model-" + m.name}, nil
	}
	if strings.HasPrefix(name, "model-") { // as the controller's tree names it
		return agentEngine{name, processes[0], name}, nil
	}
	known := []string{"model"}
	for _, p := range processes {
		if p.name == name || p.name == "machine-"+name {
			return agentEngine{name: p.name, host: p}, nil
		}
		known = append(known, p.name)
	}

	units, silent := findUnits(ctx, processes[1:])
	for _, unit := range units {
		if unit.name == name {
			return unit, nil
		}
		known = append(known, unit.name)
	}
	if silent != nil && names.IsValidUnit(name) {
		return agentEngine{}, fmt.Errorf("agent %q not found, but not every machine could be asked:\n%w", name, silent)
	}
	return agentEngine{}, fmt.Errorf("agent %q not found; there are: %s", name, strings.Join(known, ", "))
}

// findUnits returns the units of the machines that answer, and an error for the others.
func findUnits(ctx context.Context, machines []agentProcess) (units []agentEngine, err error) {
	snaps, errs := make([]engine.Snapshot, len(machines)), make([]error, len(machines))
	var asking sync.WaitGroup
	for i, machine := range machines {
		asking.Go(func() { snaps[i], errs[i] = machine.Snapshot(ctx, "") })
	}
	asking.Wait()
	for i, machine := range machines {
		for nested := range snaps[i].Tree() {
			if names.IsValidUnit(nested.Name) {
				units = append(units, agentEngine{nested.Name, machine, nested.Name})
			}
		}
	}
	return units, errors.Join(errs...)
}
