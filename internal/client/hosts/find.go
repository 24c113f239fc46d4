package hosts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Processes returns the controller's nodes and then the model's machines. It needs no running controller.
func Processes(ctx context.Context, s *client.Session) ([]Process, error) {
	machines, err := remoteMachines(ctx, s)
	if err != nil {
		return nil, err
	}
	local, err := localMachines(s.Controller, s.ModelUUID)
	if err != nil {
		return nil, err
	}
	machines = append(machines, local...)
	slices.SortFunc(machines, func(a, b Process) int { return natural.Compare(a.Name, b.Name) })
	return append(controllerProcesses(s), machines...), nil
}

// controllerProcesses returns the agent of each node that this client knows.
func controllerProcesses(s *client.Session) (processes []Process) {
	for _, n := range s.Controller.Nodes() {
		p := Process{Name: params.NodeName(n.ID), Dir: nodeDir(s.Home, s.Controller, n)}
		if n.IsRemote() {
			p = remoteProcess(p.Name, n.Address, nodeAgent(s.Controller, n))
		}
		processes = append(processes, p)
	}
	return processes
}

// localMachines returns a model's machines on the local cloud.
func localMachines(c home.Controller, modelUUID string) (machines []Process, err error) {
	dir := filepath.Join(c.LocalDir, modelUUID)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the model's machines: %w", err)
	}
	for _, entry := range entries {
		if _, err := names.ParseMachineTag(entry.Name()); err == nil {
			machines = append(machines, Process{Name: entry.Name(), Dir: filepath.Join(dir, entry.Name())})
		}
	}
	return machines, nil
}

// remoteMachines returns the model's enrolled machines and its containers.
func remoteMachines(ctx context.Context, s *client.Session) (machines []Process, err error) {
	hosts, err := Enrolled(ctx, s)
	for id, host := range hosts {
		agent := machineAgent(host.SSH, s.ModelUUID, id)
		machines = append(machines, remoteProcess("machine-"+id, host.Address, agent))
	}
	if err != nil || s.Controller.Cloud != lxdCloud {
		return machines, err
	}
	containers, err := remote.LXD(s.Controller.LXDDir).Containers(ctx, s.ModelUUID)
	for _, c := range containers {
		agent := machineAgent(c, s.ModelUUID, c.Machine)
		machines = append(machines, remoteProcess("machine-"+c.Machine, c.Address, agent))
	}
	return machines, err
}

// Agent is what a user means by AGENT: an engine, and the process that runs it.
type Agent struct {
	Name    string
	Process Process
	Engine  string // "" for the process's root engine
}

// FindAgent returns the named controller node, model, machine or unit. The agent may be down.
func FindAgent(ctx context.Context, s *client.Session, name string) (Agent, error) {
	// Nodes and models come first, so that they are found even if the machines cannot be listed.
	nodes := controllerProcesses(s)
	switch i := slices.IndexFunc(nodes, func(p Process) bool { return p.Name == name }); {
	case i >= 0:
		return Agent{Name: name, Process: nodes[i]}, nil
	case name == "model":
		return Agent{name, nodeWithEngine(ctx, nodes, "model-"+s.ModelName), "model-" + s.ModelName}, nil
	case strings.HasPrefix(name, "model-"): // the name of a model's engine in the controller's tree
		return Agent{name, nodeWithEngine(ctx, nodes, name), name}, nil
	}
	processes, err := Processes(ctx, s)
	if err != nil {
		return Agent{}, err
	}
	known := []string{"model"}
	for _, p := range processes {
		if p.Name == name || p.Name == "machine-"+name {
			return Agent{Name: p.Name, Process: p}, nil
		}
		known = append(known, p.Name)
	}

	units, err := findUnits(ctx, processes[len(nodes):])
	for _, unit := range units {
		if unit.Name == name {
			return unit, nil
		}
		known = append(known, unit.Name)
	}
	if err != nil && names.IsValidUnit(name) {
		return Agent{}, fmt.Errorf("agent %q not found, but not every machine could be asked:\n%w", name, err)
	}
	return Agent{}, fmt.Errorf("agent %q not found; there are: %s", name, strings.Join(known, ", "))
}

// nodeWithEngine returns the node that runs the named engine, or else the first node.
func nodeWithEngine(ctx context.Context, nodes []Process, name string) Process {
	if len(nodes) == 1 {
		return nodes[0]
	}
	_, errs := inParallel(nodes, func(p Process) (engine.Snapshot, error) { return p.Snapshot(ctx, name) })
	return nodes[max(0, slices.Index(errs, nil))]
}

// findUnits returns the units of the machines that answer, and an error for the other machines.
func findUnits(ctx context.Context, machines []Process) (units []Agent, err error) {
	snaps, errs := inParallel(machines, func(p Process) (engine.Snapshot, error) { return p.Snapshot(ctx, "") })
	for i, machine := range machines {
		for nested := range snaps[i].Tree() {
			if names.IsValidUnit(nested.Name) {
				units = append(units, Agent{nested.Name, machine, nested.Name})
			}
		}
	}
	return units, errors.Join(errs...)
}
