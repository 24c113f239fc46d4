package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller/cluster"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/host/binaries"
)

// Upgrades gives a controller's upgrade workers the methods that other agents' upgrade workers call over the API.
type Upgrades struct {
	*state.Controller
	Node *cluster.Node
	Bin  string // the directory of the controller's own programs
}

// WatchUpgrade follows the version that the controller should run.
func (u Upgrades) WatchUpgrade(ctx context.Context) iter.Seq2[api.Upgrade, error] {
	return func(yield func(api.Upgrade, error) bool) {
		for digest := ""; ; {
			next, err := u.WatchWantedVersion(ctx, digest)
			if !yield(next.Value, err) || err != nil {
				return
			}
			digest = next.Digest
		}
	}
}

// FetchBinaries puts a version's binaries for every architecture in dir. It also keeps the running binaries,
// for new machines in models that have not been upgraded.
func (u Upgrades) FetchBinaries(ctx context.Context, version, dir string) error {
	sets, err := u.Binaries(version)
	if err != nil {
		return err
	}
	for arch, set := range sets {
		if err := set.Write(binaries.Dir(dir, arch), func(program string) (io.ReadCloser, error) {
			return u.getBlob(ctx, set.Files[program].SHA256)
		}); err != nil {
			return err
		}
	}
	return binaries.Keep(u.Bin)
}

// getBlob retries for a minute, because the nodes that have the blob are restarting for the same upgrade.
func (u Upgrades) getBlob(ctx context.Context, sum string) (io.ReadCloser, error) {
	for deadline := time.Now().Add(time.Minute); ; _ = sleep.For(ctx, 200*time.Millisecond) {
		file, err := u.Node.GetBlob(ctx, sum)
		if err == nil || ctx.Err() != nil || u.Store().Alone() || time.Now().After(deadline) {
			return file, err
		}
	}
}

// UpgradeStore converts the store. It reports a lack of quorum as a lost connection, so that the step is
// retried and does not count as failed.
func (u Upgrades) UpgradeStore(ctx context.Context) error {
	err := u.Controller.UpgradeStore(ctx)
	if err == nil {
		err = u.UpgradeExtensionRecords(ctx)
	}
	if errors.Is(err, store.ErrUnavailable) {
		return fmt.Errorf("%w: %w", api.ErrConnectionLost, err)
	}
	return err
}

// RunModelUpgrader upgrades the controller's own model once every node runs this version, and then waits until ctx
// ends. So an upgrade is complete even if the client that began it has gone.
func RunModelUpgrader(ctx context.Context, c *state.Controller) error {
	if err := c.AwaitUpgraded(ctx); err != nil {
		return err
	}
	if err := wrench.At(ctx, "upgrade-controller-model"); err != nil {
		return err
	}
	if err := c.UpgradeOwnModel(ctx); err != nil {
		return fmt.Errorf("cannot upgrade the model %q: %w", state.ControllerModel, err)
	}
	<-ctx.Done()
	return nil
}
