package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

// memory is in bytes.
type memory struct{ live, resident float64 }

// measureUnits returns what each of n more units adds to the machine's agent.
func measureUnits(ctx context.Context, r rig.Rig, n int) (added memory, err error) {
	agents, err := r.Agents("machines/*/machine-0")
	if err != nil {
		return added, err
	}
	growth := func(name string, measure func(context.Context) (float64, error)) (float64, error) {
		before, err := measure(ctx)
		if err != nil {
			return 0, err
		}
		placement := strings.Repeat("0,", n-1) + "0"
		if err := r.Do(ctx, "deploy", r.Path("charm"), name, "-n", strconv.Itoa(n), "--to", placement); err != nil {
			return 0, err
		}
		after, err := measure(ctx)
		return (after - before) / float64(n), err
	}
	// Each measure has units of its own, since taking a profile changes the RSS.
	if added.resident, err = growth("resident", agents[0].Resident); err != nil {
		return added, err
	}
	added.live, err = growth("live", agents[0].Live)
	return added, err
}
