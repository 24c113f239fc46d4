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
	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/inspect/enginecmd"
)

// agentTimeout is how long an agent has to answer. One that is frozen never does.
const agentTimeout = 5 * time.Second

// agentProcess is a controller or a machine agent.
type agentProcess struct {
	name, dir string

	// These are set for one on another host.
	address string
	tunnel  *remote.Tunnel
}

// agentProcesses finds the controller's nodes and then its machines. No controller is needed.
func agentProcesses(ctx context.Context, m *model) ([]agentProcess, error) {
	machines, err := remoteMachines(ctx, m)
	if err != nil {
		return nil, err
	}
	local, err := localMachines(m.controller, m.uuid)
	if err != nil {
		return nil, err
	}
	machines = append(machines, local...)
	slices.SortFunc(machines, func(a, b agentProcess) int { return natural.Compare(a.name, b.name) })
	return append(controllerProcesses(m), machines...), nil
}

// localMachines returns those of a model on the local cloud.
func localMachines(c home.Controller, modelUUID string) (machines []agentProcess, err error) {
	dir := filepath.Join(c.LocalDir, modelUUID)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the model's machines: %w", err)
	}
	for _, entry := range entries {
		if _, err := names.ParseMachineTag(entry.Name()); err == nil {
			machines = append(machines, agentProcess{name: entry.Name(), dir: filepath.Join(dir, entry.Name())})
		}
	}
	return machines, nil
}

func (p agentProcess) find(ctx context.Context) (info introspect.Info, err error) {
	if p.tunnel != nil {
		info, err = p.tunnel.Find(ctx)
	} else {
		info, err = introspect.Find(p.dir)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", p.name, err)
	}
	return info, err
}

func (p agentProcess) client(ctx context.Context) (*introspect.Client, error) {
	info, err := p.find(ctx)
	if p.tunnel != nil {
		return p.tunnel.Client, err
	}
	return introspect.NewClient(info.Socket), err
}

// Snapshot, like the other methods of [ui.Agent], finds the agent anew if it has restarted.
func (p agentProcess) Snapshot(ctx context.Context, engineName string) (engine.Snapshot, error) {
	client, err := p.client(ctx)
	if err != nil {
		return engine.Snapshot{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, agentTimeout, fmt.Errorf("no answer within %v", agentTimeout))
	defer cancel()
	snap, err := client.Snapshot(ctx, engineName)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.name, err)
	}
	return snap, err
}

// askAll asks all the agents at once, since a login to another host is slow.
func askAll[T any](agents []agentProcess, ask func(agentProcess) (T, error)) ([]T, []error) {
	answers, errs := make([]T, len(agents)), make([]error, len(agents))
	var asking sync.WaitGroup
	for i, p := range agents {
		asking.Go(func() { answers[i], errs[i] = ask(p) })
	}
	asking.Wait()
	return answers, errs
}

// agentEngine is what a user means by AGENT: an engine, and the process that has it.
type agentEngine struct {
	name   string
	host   agentProcess
	engine string // "" for the process's root
}

func (a agentEngine) target(ctx context.Context) (enginecmd.Target, error) {
	info, err := a.host.find(ctx)
	target := enginecmd.Target{Name: a.name, Socket: info.Socket, Engine: a.engine}
	if t := a.host.tunnel; t != nil {
		target.Socket, target.Client = t.Agent.Host.String()+":"+info.Socket, t.Client
	}
	return target, err
}

// findAgent returns the named agent, which may be down.
func findAgent(ctx context.Context, m *model, name string) (agentEngine, error) {
	nodes := controllerProcesses(m)
	switch i := slices.IndexFunc(nodes, func(p agentProcess) bool { return p.name == name }); { // these are found even if the machines cannot be listed
	case i >= 0:
		return agentEngine{name: name, host: nodes[i]}, nil
	case name == "model":
		return agentEngine{name, hostOfEngine(ctx, nodes, "model-"+m.name), "model-" + m.name}, nil
	case strings.HasPrefix(name, "model-"): // as the controller's tree names it
		return agentEngine{name, hostOfEngine(ctx, nodes, name), name}, nil
	}
	processes, err := agentProcesses(ctx, m)
	if err != nil {
		return agentEngine{}, err
	}
	known := []string{"model"}
	for _, p := range processes {
		if p.name == name || p.name == "machine-"+name {
			return agentEngine{name: p.name, host: p}, nil
		}
		known = append(known, p.name)
	}

	units, silent := findUnits(ctx, processes[len(nodes):])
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
	snaps, errs := askAll(machines, func(p agentProcess) (engine.Snapshot, error) { return p.Snapshot(ctx, "") })
	for i, machine := range machines {
		for nested := range snaps[i].Tree() {
			if names.IsValidUnit(nested.Name) {
				units = append(units, agentEngine{nested.Name, machine, nested.Name})
			}
		}
	}
	return units, errors.Join(errs...)
}
