// Command scale measures what a large model costs: a deploy and a config change against their bare hooks, the growth
// from a model of some units to a larger one, and a restart of the controller. It also times a bootstrap.
//
// Every unit is a real engine with its own connection, on the local provider. Run it
// inside the module.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

const (
	deployTarget = 8     // times the bare hooks
	configTarget = 4     // times the bare hooks
	unitTarget   = 200e3 // bytes of the controller's memory, for each unit
	idleTarget   = 0.02  // of a core, for each 1,000 units

	// retryDelay is how long api-caller waits before it first dials again.
	retryDelay = 200 * time.Millisecond
)

var parts = []string{"bootstrap", "hooks", "growth"}

func main() {
	only := flag.String("only", "", "run one part: "+strings.Join(parts, ", "))
	huge := flag.Bool("huge", false, "run only a comparison of 10,000 units with 2,000, which needs 15 GB of memory")
	hookUnits := flag.Int("hook-units", 500, "how many units to compare with their bare hooks; a multiple of 100")
	units := flag.Int("units", 200, "how many units the small model has; a multiple of 100")
	rest := flag.Duration("rest", 5*time.Minute,
		"how long to watch the large model idle; the default covers one update-status of each unit")
	flag.Parse()
	switch {
	case min(*units, *hookUnits) < unitsPerMachine || *units%unitsPerMachine != 0 || *hookUnits%unitsPerMachine != 0:
		log.Fatal("-units and -hook-units must be positive multiples of 100")
	case *rest <= 0:
		log.Fatal("-rest must be positive")
	case *only != "" && !slices.Contains(parts, *only):
		log.Fatal("-only must be one of: ", strings.Join(parts, ", "))
	case *huge && flag.NFlag() > 1:
		log.Fatal("cannot use -huge with another flag")
	}
	rig.Main(func(ctx context.Context, r rig.Rig) error {
		rig.Heading()
		if *huge {
			_, err := measureGrowth(ctx, r, 2000, 10_000)
			return err
		}
		measures := map[string]func() error{
			"bootstrap": func() error { return measureBootstrap(ctx, r) },
			"hooks":     func() error { return measureHooks(ctx, r, *hookUnits) },
			"growth":    func() error { return measureLargeModel(ctx, r, *units, *rest) },
		}
		for _, part := range parts {
			if *only != "" && *only != part {
				continue
			}
			if err := measures[part](); err != nil {
				return err
			}
		}
		return nil
	})
}

func measureBootstrap(ctx context.Context, r rig.Rig) error {
	bootstrap, etcd, err := timeBootstrap(ctx, r)
	if err != nil {
		return err
	}
	rig.Row("`bootstrap local`", "at most 10 times a bare start of etcd",
		bootstrap <= 10*etcd, "%s", ratio(bootstrap, etcd))
	return nil
}

// measureHooks compares a deploy and a config change with the same hooks run bare.
func measureHooks(ctx context.Context, r rig.Rig, units int) error {
	m, err := fill(ctx, r, units)
	if err != nil {
		return err
	}
	if err := r.Destroy(ctx); err != nil {
		return err
	}
	bareDeploy, err := timeBareHooks(ctx, r, units*hooksToDeploy)
	if err != nil {
		return err
	}
	bareConfig, err := timeBareHooks(ctx, r, units)
	if err != nil {
		return err
	}
	rig.Row(fmt.Sprintf("Deploy of %d units", units), fmt.Sprintf("at most %d times their bare hooks", deployTarget),
		m.deploy <= deployTarget*bareDeploy, "%s", ratio(m.deploy, bareDeploy))
	rig.Row("One config change to them", fmt.Sprintf("at most %d times the bare hooks", configTarget),
		m.config <= configTarget*bareConfig, "%s", ratio(m.config, bareConfig))
	return nil
}

// measureGrowth compares models of two sizes, and leaves the larger one running. It may cost a fifth more than in
// proportion to its size.
func measureGrowth(ctx context.Context, r rig.Rig, few, many int) (large model, err error) {
	small, err := fill(ctx, r, few)
	if err != nil {
		return large, err
	}
	if err := r.Destroy(ctx); err != nil {
		return large, err
	}
	if large, err = fill(ctx, r, many); err != nil {
		return large, err
	}
	limit := many / few * 6 / 5
	sizes, target := fmt.Sprintf(", %d units against %d", many, few), fmt.Sprintf("at most %d times", limit)
	rig.Row("Deploy"+sizes, target, large.deploy <= time.Duration(limit)*small.deploy,
		"%s", ratio(large.deploy, small.deploy))
	rig.Row("One config change"+sizes, target, large.config <= time.Duration(limit)*small.config,
		"%s", ratio(large.config, small.config))
	rig.Row("Peak memory of all agents"+sizes, target, large.peak <= float64(limit)*small.peak,
		"%.1f times (%.0f MB; %.0f MB)", large.peak/small.peak, large.peak/1e6, small.peak/1e6)
	return large, nil
}

// measureLargeModel grows from the given number of units to ten times as many, and then watches those at rest and
// through a restart of the controller.
func measureLargeModel(ctx context.Context, r rig.Rig, units int, rest time.Duration) error {
	large, err := measureGrowth(ctx, r, units, 10*units)
	if err != nil {
		return err
	}
	size := fmt.Sprintf("at most %.0f KB", unitTarget/1e3)
	rig.Row("The controller, for each idle unit: live heap and stacks",
		size, large.live <= unitTarget, "%.0f KB", large.live/1e3)
	load, resident, err := idle(ctx, large, rest)
	if err != nil {
		return err
	}
	rig.Row("The controller, for each idle unit: RSS", size, resident <= unitTarget, "%.0f KB", resident/1e3)
	rig.Row("The controller's idle CPU, for each 1,000 units",
		fmt.Sprintf("under %.0f%% of a core", 100*idleTarget), load < idleTarget, "%.2f%%", 100*load)

	back, logins, err := timeRestart(ctx, r)
	if err != nil {
		return err
	}
	rig.Row("All are logged in after a restart", "within 2 times their bare logins, plus the first retry delay",
		back <= 2*logins+retryDelay, "%v (logins %v; delay %v)", round(back), round(logins), retryDelay)
	return nil
}

func ratio(a, b time.Duration) string {
	return fmt.Sprintf("%.1f times (%v; %v)", float64(a)/float64(b), round(a), round(b))
}

// round keeps about three digits.
func round(d time.Duration) time.Duration {
	if d > time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Millisecond)
}
