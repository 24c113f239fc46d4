// Command clients measures what a test suite or an orchestrator waits for: a model of its
// own, and a look at a model as that grows. Run it inside the module.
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
	looks           = 101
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
		return timeLooks(ctx, r, *units)
	})
}

// timeModels takes turns between a new controller and a model on it.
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
			return errors.Join(r.Run(ctx, "add-model", "empty", "--no-switch"), r.Run(ctx, "destroy-model", "empty", "--no-prompt"))
		})
		if err := errors.Join(err, r.Destroy(ctx)); err != nil {
			return err
		}
	}
	row("Adding and destroying an empty model", "at most 0.25 times `bootstrap local`", 0.25, rig.Median(models), rig.Median(bootstraps))
	return nil
}

func timeLooks(ctx context.Context, r rig.Rig, units int) error {
	if err := r.Bootstrap(ctx); err != nil {
		return err
	}
	small, err := growAndLook(ctx, r, units)
	if err != nil {
		return err
	}
	large, err := growAndLook(ctx, r, growth*units)
	if err != nil {
		return err
	}
	sizes, target := fmt.Sprintf(", %d units against %d", growth*units, units), fmt.Sprintf("at most %d times", growthTarget)
	row("`Client.FullStatus`"+sizes, target, growthTarget, large.status, small.status)
	row("The first batch of an AllWatcher"+sizes, target, growthTarget, large.batch, small.batch)
	return nil
}

type look struct{ status, batch time.Duration }

// growAndLook gives one application a number of real, idle units, and returns the medians of looks at them.
func growAndLook(ctx context.Context, r rig.Rig, units int) (look, error) {
	if err := errors.Join(r.Write(bundle(units)), r.Do(ctx, "deploy", r.Path("bundle.yaml"))); err != nil {
		return look{}, err
	}
	c, err := home.Home(r.Path("home")).Controller("")
	if err != nil {
		return look{}, err
	}
	conn, err := rpc.Dial(ctx, rpc.Target{Addresses: c.Addresses, CACert: c.CACert, ModelUUID: c.Models["default"], Tag: "user-" + c.User, Password: c.Password})
	if err != nil {
		return look{}, err
	}
	defer conn.Close()
	statuses, batches := make([]time.Duration, looks), make([]time.Duration, looks)
	for i := range looks {
		if statuses[i], err = rig.Time(func() error { return readStatus(ctx, conn, units) }); err != nil {
			return look{}, err
		}
		if batches[i], err = rig.Time(func() error { return readBatch(ctx, conn, units) }); err != nil {
			return look{}, err
		}
	}
	return look{rig.Median(statuses), rig.Median(batches)}, nil
}

func bundle(units int) map[string]string {
	var machines, to []string
	for i := range units {
		if to = append(to, fmt.Sprint(i/unitsPerMachine)); i%unitsPerMachine == 0 {
			machines = append(machines, to[i]+": {}")
		}
	}
	return map[string]string{
		"charm/metadata.yaml": "name: trivial\n",
		"charm/dispatch":      "#!/bin/sh\n",
		"bundle.yaml": fmt.Sprintf("machines: {%s}\napplications: {trivial: {charm: ./charm, num_units: %d, to: [%s]}}\n",
			strings.Join(machines, ", "), units, strings.Join(to, ", ")),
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
	first, err := rpc.Method[rpc.None, batch](params.NextDeltas).Call(rpc.WithObjectID(ctx, watcher.ID), conn, rpc.None{})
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
