package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

const (
	unitsPerMachine = 100
	configChanges   = 5
)

// The charm's hooks are real processes that do nothing.
var charm = map[string]string{
	"charm/metadata.yaml": "name: trivial\n",
	"charm/config.yaml":   "options: {n: {type: int}}\n",
	"charm/dispatch":      "#!/bin/sh\n",
}

// model holds the measurements of one model: the times to deploy and configure it, and the memory it uses.
type model struct {
	units          int
	deploy, config time.Duration

	controller    rig.Agent
	emptyResident float64 // the controller's RSS before there was a unit
	live          float64 // the controller's live memory, for each unit
	peak          float64 // the sum of the agents' highest RSS
}

// fill starts a controller, and gives it one application with the given number of units.
func fill(ctx context.Context, r rig.Rig, units int) (m model, err error) {
	if err := errors.Join(r.Write(charm), r.Bootstrap(ctx), r.Wait(ctx)); err != nil {
		return m, err
	}
	m.units = units
	if m.controller, err = controller(r); err != nil {
		return m, err
	}
	empty, err := m.controller.Live(ctx)
	if err != nil {
		return m, err
	}
	if m.emptyResident, err = m.controller.Resident(ctx); err != nil {
		return m, err
	}
	if m.deploy, err = rig.Time(func() error { return deploy(ctx, r, units/unitsPerMachine) }); err != nil {
		return m, err
	}
	changes := make([]time.Duration, configChanges)
	for i := range changes {
		changes[i], err = rig.Time(func() error { return r.Do(ctx, "config", "trivial", fmt.Sprint("n=", i)) })
		if err != nil {
			return m, err
		}
	}
	m.config = rig.Median(changes)
	if m.peak, err = peak(r, m.controller); err != nil {
		return m, err
	}
	full, err := m.controller.Live(ctx)
	m.live = (full - empty) / float64(units)
	return m, err
}

func controller(r rig.Rig) (rig.Agent, error) {
	found, err := r.Agents("controllers/local")
	if err != nil {
		return rig.Agent{}, err
	}
	return found[0], nil
}

func deploy(ctx context.Context, r rig.Rig, machines int) error {
	if err := r.Run(ctx, "add-machine", "-n", strconv.Itoa(machines)); err != nil {
		return err
	}
	command := []string{"deploy", r.Path("charm")}
	for machine := range machines {
		onto := strings.Join(slices.Repeat([]string{strconv.Itoa(machine)}, unitsPerMachine), ",")
		if err := r.Run(ctx, append(command, "-n", strconv.Itoa(unitsPerMachine), "--to", onto)...); err != nil {
			return err
		}
		command = []string{"add-unit", "trivial"}
	}
	return r.Wait(ctx)
}

func peak(r rig.Rig, controller rig.Agent) (sum float64, err error) {
	machines, err := r.Agents("machines/*/machine-*")
	for _, a := range append(machines, controller) {
		size, failure := a.Peak()
		sum, err = sum+size, errors.Join(err, failure)
	}
	return sum, err
}

// idle watches the controller at rest. It returns the share of a core that it uses for
// each 1,000 units, and the RSS that it then has for each unit.
func idle(ctx context.Context, m model, rest time.Duration) (load, resident float64, err error) {
	before, err := m.controller.CPU()
	if err != nil {
		return 0, 0, err
	}
	select {
	case <-time.After(rest):
	case <-ctx.Done():
		return 0, 0, ctx.Err()
	}
	after, errCPU := m.controller.CPU()
	resident, err = m.controller.Resident(ctx)
	units := float64(m.units)
	load = float64(after-before) / float64(rest) * 1000 / units
	return load, (resident - m.emptyResident) / units, errors.Join(errCPU, err)
}
