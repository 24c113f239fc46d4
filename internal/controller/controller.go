// Package controller manages a controller's data directory, and has the workers that open the stores in it. The
// stores themselves, and the API server, are in its subpackages.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller/blob"
	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/extend"
)

// maxLogSize is the size at which a model's log is rotated. One old file is kept.
const maxLogSize = 32 << 20

// Dir is a controller's data directory.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// CertFile returns the path of the API server's certificate and key.
func (d Dir) CertFile() string { return d.path("server.pem") }

// seedFile returns the path of a file that exists from bootstrap until the store has been filled from it.
func (d Dir) seedFile() string { return d.path("seed.json") }

// StateConfig is what RunState needs.
type StateConfig struct {
	Dir        Dir
	Providers  provider.Registry
	Extensions *extend.Set
	Logger     loggo.Logger
	QuotaMiB   string // of the store, if not the default
	CACert     string // if set, etcd's copy of it is repaired

	// Registerer, if set, takes the store's metrics.
	Registerer prometheus.Registerer
}

// RunState runs the store until ctx ends, and passes its state to ready.
func RunState(ctx context.Context, cfg StateConfig, ready func(*state.Controller)) error {
	peering, err := cfg.Dir.peering()
	if err != nil {
		return err
	}
	if err := cfg.Dir.repairCAFile(cfg.CACert); err != nil {
		return err
	}
	quota, err := strconv.ParseUint(cmp.Or(cfg.QuotaMiB, "0"), 10, 32)
	if err != nil {
		return fmt.Errorf("the store's quota %q is not a number of MiB", cfg.QuotaMiB)
	}
	storeConfig := store.Config{
		Dir: cfg.Dir.path("store"), Logger: cfg.Logger, Peering: peering, Quota: int64(quota) << 20,
		Conversions: state.Conversions,
	}
	err = store.Run(ctx, storeConfig, func(s *store.Store) error {
		c := state.NewController(s, cfg.Providers, cfg.Dir.path("secrets.key"))
		c.SetExtensions(cfg.Extensions)
		if wrench.Enabled() {
			c.CheckStamps()
		}
		if err := cfg.Dir.seed(ctx, c); err != nil {
			return err
		}
		if err := errors.Join(cfg.Dir.joined(peering), c.RecordOwnNode(ctx)); err != nil {
			return err
		}
		if err := cfg.Dir.applyNewPassword(ctx, c); err != nil {
			return err
		}
		ready(c)
		reportUsage(ctx, s, cfg.Registerer)
		return nil
	})
	if errors.Is(err, store.ErrNewerFormat) {
		return engine.Fatal(err)
	}
	return err
}

func (d Dir) seed(ctx context.Context, c *state.Controller) error {
	seed, found, err := files.ReadJSON[state.Seed](d.seedFile())
	if err != nil {
		return err
	}
	if found {
		if err := c.Initialise(ctx, seed); err != nil {
			return fmt.Errorf("cannot fill the new store: %w", err)
		}
		// etcd does not sync the directories that it creates.
		if err := errors.Join(files.SyncDir(d.path("store")), files.SyncDir(string(d))); err != nil {
			return err
		}
		return errors.Join(files.Remove(d.seedFile()), files.SyncDir(string(d)))
	}
	if uuid, err := c.UUID(); err != nil || uuid != "" || !c.Store().Alone() {
		return err
	}
	return engine.Fatal(fmt.Errorf("the store in %s is empty: "+
		"this controller was never bootstrapped, or its data is lost", d))
}

// RunBlobs opens the blob store, passes it to ready, and waits until ctx ends.
func RunBlobs(ctx context.Context, d Dir, ready func(*blob.Store)) error {
	blobs, err := blob.Open(d.path("blobs"))
	return offer(ctx, blobs, err, ready)
}

// RunLogs opens the store of the models' logs, passes it to ready, and waits until ctx ends.
func RunLogs(ctx context.Context, d Dir, ready func(*logs.Store)) error {
	modelLogs, err := logs.Open(d.path("logs"), maxLogSize)
	return offer(ctx, modelLogs, err, ready)
}

func offer[T any](ctx context.Context, value T, err error, ready func(T)) error {
	if err == nil {
		ready(value)
		<-ctx.Done()
	}
	return err
}
