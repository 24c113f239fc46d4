package machine

import (
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/manifolds/internal/common"
	"github.com/plenum-agents/plenum/workers/keyupdater"
)

func updateKeys(cfg ManifoldsConfig) dependency.Manifold {
	return engine.Run(func(in *engine.In) keyupdater.Config {
		return keyupdater.Config{
			API: APICaller.Need(in).Machine(), Host: cfg.SSHHost, Logger: common.Logger(cfg.Logging, "ssh-key-updater"),
		}
	}, keyupdater.Run)
}
