package upgradesteps

import (
	"context"
	"fmt"
	"syscall"

	"github.com/plenum-agents/plenum/agent"
)

const minFreeMiB = 100

// CheckDisk is the default [Config.PreCheck]. It fails unless the agent's disk has 100 MiB free.
func CheckDisk(_ context.Context, a *agent.Agent) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(a.Dir(), &disk); err != nil {
		return fmt.Errorf("cannot read the free disk space of %s: %w", a.Dir(), err)
	}
	if free := disk.Bavail * uint64(disk.Bsize) >> 20; free < minFreeMiB {
		return fmt.Errorf("%s has %d MiB free, and needs %d", a.Dir(), free, minFreeMiB)
	}
	return nil
}
