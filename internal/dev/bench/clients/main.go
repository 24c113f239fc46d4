// Command clients measures what a test suite or an orchestrator waits for: adding and destroying
// a model, and reading a model's status as the model grows. Run it inside the module.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	rounds          = 15
	reads           = 101
	unitsPerMachine = 100
	growth          = 10
	growthTarget    = 12
)

func main() {
	units := flag.Int("units", 100, "how many units the small model has")
	flag.Parse()
	if *units < 1 {
		log.Fatal("-units must be at least 1")
	}
	rig.Main(func(ctx context.Context, r rig.Rig) error {
		rig.Heading()
		if err := timeModels(ctx, r); err != nil {
			return err
		}
		return timeReads(ctx, r, *units)
	})
}

// timeModels alternates between timing a bootstrap, and timing the life of an empty model.
func timeModels(ctx context.Context, r rig.Rig) (err error) {
	bootstraps, models := make([]time.Duration, rounds), make([]time.Duration, rounds)
	for i := range rounds {
		if bootstraps[i], err = rig.Time(func() error { return r.Bootstrap(ctx) }); err != nil {
			return err
		}
		if err := r.Wait(ctx); err != nil {
			return err
		}
		models[i], err = rig.Time(func() error {
			if err := r.Run(ctx, "add-model", "empty", "--no-switch"); err != nil {
				return err
			}
			return r.Run(ctx, "destroy-model", "empty", "--no-prompt")
		})
		if err := errors.Join(err, r.Destroy(ctx)); err != nil {
			return err
		}
	}
	row("Adding and destroying an empty model", "at most 0.25 times `bootstrap local`",
		0.25, rig.Median(models), rig.Median(bootstraps))
	return nil
}

func timeReads(ctx context.Context, r rig.Rig, units int) error {
	if err := r.Bootstrap(ctx); err != nil {
		return err
	}
	small, err := growAndRead(ctx, r, units)
	if err != nil {
		return err
	}
	large, err := growAndRead(ctx, r, growth*units)
	if err != nil {
		return err
	}
	sizes := fmt.Sprintf(", %d units against %d", growth*units, units)
	target := fmt.Sprintf("at most %d times", growthTarget)
	row("`Client.FullStatus`"+sizes, target, growthTarget, large.status, small.status)
	row("The first batch of an AllWatcher"+sizes, target, growthTarget, large.batch, small.batch)
	return nil
}

type readTimes struct{ status, batch time.Duration }

// growAndRead gives one application a number of real, idle units, and returns the median times to read them.
func growAndRead(ctx context.Context, r rig.Rig, units int) (readTimes, error) {
	if err := r.Write(bundle(units)); err != nil {
		return readTimes{}, err
	}
	if err := r.Do(ctx, "deploy", r.Path("bundle.yaml")); err != nil {
		return readTimes{}, err
	}
	c, err := home.Home(r.Path("home")).Controller("")
	if err != nil {
		return readTimes{}, err
	}
	conn, err := rpc.Dial(ctx, rpc.Target{
		Addresses: c.Addresses, CACert: c.CACert, ModelUUID: c.Models["default"],
		Tag: "user-" + c.User, Password: c.Password,
	})
	if err != nil {
		return readTimes{}, err
	}
	defer conn.Close()
	statuses, batches := make([]time.Duration, reads), make([]time.Duration, reads)
	for i := range reads {
		if statuses[i], err = rig.Time(func() error { return readStatus(ctx, conn, units) }); err != nil {
			return readTimes{}, err
		}
		if batches[i], err = rig.Time(func() error { return readBatch(ctx, conn, units) }); err != nil {
			return readTimes{}, err
		}
	}
	return readTimes{rig.Median(statuses), rig.Median(batches)}, nil
}

func bundle(units int) map[string]string {
	var machines, to []string
	for i := range units {
		to = append(to, fmt.Sprint(i/unitsPerMachine))
		if i%unitsPerMachine == 0 {
			machines = append(machines, to[i]+": {}")
		}
	}
	const format = "machines: {%s}\napplications: {trivial: {charm: ./charm, num_units: %d, to: [%s]}}\n"
	return map[string]string{
		"charm/metadata.yaml": "name: trivial\n",
		"charm/dispatch":      "#!/bin/sh\n",
		"bundle.yaml":         fmt.Sprintf(format, strings.Join(machines, ", "), units, strings.Join(to, ", ")),
	}
}

func readStatus(ctx context.Context, conn *rpc.Client, units int) error {
	status, err := params.GetFullStatus.Call(ctx, conn, rpc.None{})
	if got := len(status.Applications["trivial"].Units); err == nil && got != units {
		err = fmt.Errorf("the status has %d units, not %d", got, units)
	}
	return err
}

func readBatch(ctx context.Context, conn *rpc.Client, units int) error {
	watcher, err := params.WatchAll.Call(ctx, conn, rpc.None{})
	if err != nil {
		return err
	}
	type batch struct{ Deltas [][3]json.RawMessage }
	next := rpc.Method[rpc.None, batch](params.NextDeltas)
	first, err := next.Call(rpc.WithObjectID(ctx, watcher.ID), conn, rpc.None{})
	if err == nil && len(first.Deltas) <= units {
		err = fmt.Errorf("the first batch has %d deltas, for %d units", len(first.Deltas), units)
	}
	return err
}

func row(measure, target string, limit float64, a, b time.Duration) {
	const digits = 100 * time.Microsecond
	ratio := float64(a) / float64(b)
	rig.Row(measure, target, ratio <= limit, "%.2f times (%v; %v)", ratio, a.Round(digits), b.Round(digits))
}
