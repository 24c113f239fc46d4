package model

import (
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/workers/undertaker"
)

// The keys of the fortress and flag that IfNotDead uses.
var (
	TeardownFortress = engine.Key[*fortress.Fortress]("teardown-fortress")
	NotDeadFlag      = engine.Key[engine.Flag]("not-dead-flag")
)

// IfNotDead stops a manifold before the undertaker deletes the model's cloud resources. Use it for any worker
// that creates such resources.
func IfNotDead(m dependency.Manifold) dependency.Manifold {
	return engine.Housing{Flags: []string{NotDeadFlag.Name()}, Occupy: TeardownFortress.Name()}.Decorate(m)
}

func followLife() dependency.Manifold {
	return flags.Manifold(NotDeadFlag, func(in *engine.In) undertaker.API {
		return APICaller.Need(in).Undertaker()
	}, undertaker.NotDead)
}

func runUndertaker(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) undertaker.Config {
		c := undertaker.Config{
			API: APICaller.Need(in).Undertaker(), Guard: TeardownFortress.Opens(in),
			Logger: common.Logger(cfg.Logging, "undertaker"),
		}
		if tracker := ProviderTracker.Maybe(in); tracker != nil {
			c.Cloud = tracker.Cloud
		}
		return c
	}, undertaker.Run)
}
