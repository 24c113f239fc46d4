package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
)

// minFreeKey is our own key in agent.conf.
const minFreeKey = "min-free-mib"

// DiskConfig is what monitorDisk needs.
type DiskConfig struct {
	Agent   *agent.Agent
	Metrics prometheus.Registerer
}

// monitorDisk measures the free space on the unit's disk, and is degraded while that is below the limit.
func monitorDisk(ctx context.Context, cfg DiskConfig) error {
	minFree, err := minFreeMiB(cfg.Agent)
	if err != nil {
		return err
	}
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "jujud_disk_free_bytes",
		Help: "Room left on the unit's disk.",
	})
	cfg.Metrics.MustRegister(gauge)

	for {
		var disk syscall.Statfs_t
		if err := syscall.Statfs(cfg.Agent.Dir(), &disk); err != nil {
			return fmt.Errorf("cannot measure the disk: %w", err)
		}
		free := disk.Bavail * uint64(disk.Bsize)
		gauge.Set(float64(free))

		var problem error
		if free>>20 < minFree {
			problem = fmt.Errorf("%d MiB are free, and %s is %d", free>>20, minFreeKey, minFree)
		}
		engine.SetHealth(ctx, problem)

		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Minute):
		}
	}
}

// minFreeMiB reads the limit. It saves the default in agent.conf, where an operator can find and edit it.
func minFreeMiB(a *agent.Agent) (uint64, error) {
	text := cmp.Or(a.Config().Value(minFreeKey), "100")
	limit, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s in agent.conf is %q, and must be a whole number", minFreeKey, text)
	}
	return limit, a.Change(func(c *agent.Config) { c.SetValue(minFreeKey, text) })
}
