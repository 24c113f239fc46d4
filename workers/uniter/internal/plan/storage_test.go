package plan_test

import (
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

func (w *world) addStorage(*rapid.T) {
	w.remote.Storage.Instances = append(w.remote.Storage.Instances, api.StorageID(fmt.Sprint("data/", w.next())))
}

// dropStorage comes with a refresh, as it does from a controller.
func (w *world) dropStorage(t *rapid.T) {
	if instances := w.remote.Storage.Instances; len(instances) > 0 {
		w.remote.Storage.Instances = instances[1:]
		w.changes()["refresh"](t)
	}
}

func (c *charm) checkStorage(t *rapid.T, h plan.Hook, w *world) {
	alive, wanted := w.remote.Life == api.Alive, w.remote.Storage.Instances
	switch {
	case h.Kind == plan.StorageAttached:
		require(t, alive && slices.Contains(wanted, h.Storage) && !slices.Contains(c.storage, h.Storage),
			"storage is attached once")
		require(t, c.generation == w.remote.Charm.Generation, "storage is attached by the charm that declares it")
		require(t, c.done[plan.Install] == c.done[plan.Start], "storage that install adds waits for start")
	case h.Kind == plan.StorageDetaching:
		require(t, slices.Contains(c.storage, h.Storage) && (!alive || !slices.Contains(wanted, h.Storage)),
			"only unwanted storage is detached")
	case h.Kind == plan.Install:
		require(t, containsAll(c.storage, wanted), "install waits for all storage")
	case !alive && h.Kind != plan.UpgradeCharm:
		require(t, len(c.storage) == 0, "teardown begins with storage")
	}
}

func (c *charm) checkStorageBeforeDeploy(t *rapid.T, w *world) {
	if c.done[plan.Install] && w.local.Unpacked && w.local.Failure() == nil {
		require(t, containsAll(w.remote.Storage.Instances, c.storage),
			"storage is detached by the charm that declares it")
	}
}

func (c *charm) recordStorage(h plan.Hook) {
	switch h.Kind {
	case plan.StorageAttached:
		c.storage = append(c.storage, h.Storage)
	case plan.StorageDetaching:
		c.storage = slices.DeleteFunc(c.storage, func(id api.StorageID) bool { return id == h.Storage })
	}
}

func containsAll(set, items []api.StorageID) bool {
	return !slices.ContainsFunc(items, func(id api.StorageID) bool { return !slices.Contains(set, id) })
}
