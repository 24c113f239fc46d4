package controller

import (
	"context"
	"io"
	"iter"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/binaries"
	"github.com/plenum-agents/plenum/internal/controller/blob"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

// Upgrades is to a controller's upgrade workers what the API is to those of any other agent.
type Upgrades struct {
	*state.Controller
	Blobs *blob.Store
	Bin   string // the directory of the controller's own programs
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

// FetchBinaries puts a version's binaries for every architecture in dir. It also keeps the
// running ones, for the new machines of models that have not been upgraded.
func (u Upgrades) FetchBinaries(_ context.Context, version, dir string) error {
	sets, err := u.Binaries(version)
	if err != nil {
		return err
	}
	for arch, set := range sets {
		if err := set.Write(binaries.Dir(dir, arch), func(program string) (io.ReadCloser, error) {
			return u.Blobs.Get(set.Files[program].SHA256)
		}); err != nil {
			return err
		}
	}
	return binaries.Keep(u.Bin)
}
