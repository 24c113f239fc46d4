package upgrader_test

import (
	"context"
	"iter"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/upgrader"
)

type controller struct {
	model    workertest.Watched[api.Model]
	reported string
}

func (c *controller) SetVersion(_ context.Context, version string) error {
	c.reported = version
	return nil
}

func (c *controller) WatchModel(ctx context.Context) iter.Seq2[api.Model, error] {
	return c.model.Watch(ctx)
}

func TestGateOpensWhenNoUpgradeIsDue(t *testing.T) {
	for wanted, opens := range map[string]bool{"1.9.0": true, "1.8.0": true, "1.10.0": false} {
		synctest.Test(t, func(t *testing.T) {
			c, steps, check := &controller{}, gate.NewLock(), gate.NewLock()
			c.model.Set(api.Model{AgentVersion: wanted})
			cfg := upgrader.Config{API: c, Agent: workertest.Agent(t), Version: "1.9.0", Steps: steps, Check: check}
			g := enginetest.Start(t, dependency.Manifolds{"upgrader": engine.Run(engine.Fixed(cfg), upgrader.Run)})
			workertest.Want(t, "the reported version", c.reported, "1.9.0")
			workertest.Want(t, "open before the steps have run", check.IsUnlocked(), false)

			steps.Unlock()
			g.Settle()
			workertest.Want(t, "open for "+wanted, check.IsUnlocked(), opens)
			workertest.Want(t, "degraded for "+wanted, strings.Contains(g.Status("upgrader").Degraded, "wants version "+wanted), !opens)

			c.model.Set(api.Model{AgentVersion: "1.9.0"})
			g.Settle()
			workertest.Want(t, "open in the end", check.IsUnlocked(), true)
			workertest.Want(t, "the health in the end", g.Status("upgrader").Degraded, "")
		})
	}
}
