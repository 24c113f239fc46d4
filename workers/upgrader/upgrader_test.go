package upgrader_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/juju/names/v4"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/upgrader"
)

// An agent that has a parent, and so replaces its binaries, is tested in internal/dev/e2e.

type controller struct {
	upgrader.API
	wanted  workertest.Watched[api.Upgrade]
	running string
	report  api.UpgradeReport
}

func (c *controller) SetVersion(_ context.Context, version string) error {
	c.running = version
	return nil
}

func (c *controller) ReportUpgrade(_ context.Context, report api.UpgradeReport) error {
	c.report = report
	return nil
}

func (c *controller) WatchUpgrade(ctx context.Context) iter.Seq2[api.Upgrade, error] {
	return c.wanted.Watch(ctx)
}

func config(t *testing.T, c *controller, tag names.Tag, check *gate.Lock) upgrader.Config {
	a := workertest.Agent(t)
	if err := a.Change(func(c *agent.Config) { c.Tag = tag }); err != nil {
		t.Fatal(err)
	}
	return upgrader.Config{
		API: c, Agent: a, Version: "1.9.0", Logger: workertest.Logger(), Steps: gate.NewLock(), Check: check,
	}
}

func TestGateOpensWhenNoUpgradeIsDue(t *testing.T) {
	unit, machine := names.NewUnitTag("app/0"), names.NewMachineTag("0")
	for _, test := range []struct {
		tag            names.Tag
		wanted, health string
		fails          bool
	}{
		{tag: unit, wanted: "1.9.0"},
		{tag: unit, wanted: "1.8.0"},
		{tag: unit, wanted: "1.10.0", health: "waits to be restarted on 1.10.0"},
		{tag: machine, wanted: "1.10.0", health: "must be replaced by hand", fails: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, check := &controller{}, gate.NewLock()
			c.wanted.Set(api.Upgrade{Version: test.wanted})
			g := enginetest.Start(t,
				dependency.Manifolds{"upgrader": engine.Run(engine.Fixed(config(t, c, test.tag, check)), upgrader.Run)})
			workertest.Want(t, "the reported version", c.running, "1.9.0")
			health := g.Status("upgrader").Degraded
			if check.IsUnlocked() != (test.health == "") || !strings.Contains(health, test.health) ||
				(c.report.Failure != "") != test.fails {
				t.Errorf("%+v: the gate is open: %v, the health is %q, and the report %+v",
					test, check.IsUnlocked(), health, c.report)
			}
		})
	}
}

func TestNewAttemptRestartsAnAgentWhoseStepsHaveNotPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &controller{}
		c.wanted.Set(api.Upgrade{Version: "1.9.0", Attempt: 1})
		cfg, ended := config(t, c, names.NewMachineTag("0"), gate.NewLock()), make(chan error, 1)
		go func() { ended <- upgrader.Run(t.Context(), cfg) }()
		synctest.Wait()
		workertest.Want(t, "exits during the first attempt", len(ended), 0)

		c.wanted.Set(api.Upgrade{Version: "1.9.0", Attempt: 2})
		if err := <-ended; !errors.Is(err, agent.ErrRestart) {
			t.Errorf("got %v", err)
		}
	})
}
