package main

import (
	"context"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

const loggedIn = `plenum_apiserver_logged_in{engine="controller"}`

// timeRestart returns how long it takes from a restart of the controller until every agent
// has logged in again, and how long the units' logins take by themselves.
func timeRestart(ctx context.Context, r rig.Rig) (back, logins time.Duration, err error) {
	old, err := controller(r)
	if err != nil {
		return 0, 0, err
	}
	want, err := old.Metric(ctx, loggedIn)
	if err != nil {
		return 0, 0, err
	}
	if logins, err = timeLogins(ctx, r); err != nil {
		return 0, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	back, err = rig.Time(func() error {
		if err := r.Run(ctx, "agents", "restart", "controller"); err != nil {
			return err
		}
		for range time.Tick(50 * time.Millisecond) {
			// Until the controller is up there is no such metric.
			if restarted, err := controller(r); err == nil {
				if have, _ := restarted.Metric(ctx, loggedIn); have >= want {
					break
				}
			}
			if ctx.Err() != nil {
				break
			}
		}
		return ctx.Err()
	})
	return back, logins, err
}

// timeLogins logs in once as each unit, from as many goroutines as keep the cores busy.
func timeLogins(ctx context.Context, r rig.Rig) (time.Duration, error) {
	dirs, _ := filepath.Glob(r.Path("home/machines/*/machine-*/units/unit-*")) // fails only for a bad pattern
	var units []api.Info
	for _, dir := range dirs {
		a, err := agent.Open(dir)
		if err != nil {
			return 0, err
		}
		c := a.Config()
		units = append(units, api.Info{
			Addresses: c.APIAddresses, CACert: c.CACert, ModelUUID: c.ModelUUID, Tag: c.Tag, Password: c.Password,
		})
	}
	return rig.Time(func() error {
		var logins errgroup.Group
		logins.SetLimit(8 * runtime.NumCPU())
		for _, unit := range units {
			logins.Go(func() error {
				conn, err := api.Dial(ctx, unit)
				if err == nil {
					conn.Close()
				}
				return err
			})
		}
		return logins.Wait()
	})
}
