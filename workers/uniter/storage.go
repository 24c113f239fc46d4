package uniter

import (
	"fmt"
	"os"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// storage returns the unit's storage as a hook sees it. That includes instances whose storage-attached hook has yet
// to run, and the instance that is being detached.
func (u *uniter) storage(h plan.Hook, remote api.Unit) tools.Storage {
	attached := slices.Concat(u.state.Storage, u.unannouncedStorage(h, remote))
	return tools.Storage{Dir: u.path("storage"), Attached: attached, Hook: h.Storage}
}

// unannouncedStorage returns the unit's instances for which storage-attached has not yet succeeded.
func (u *uniter) unannouncedStorage(h plan.Hook, remote api.Unit) []api.StorageID {
	var ids []api.StorageID
	if remote.Life == api.Alive && u.state.Charm == plan.CharmOf(remote) { // an older charm may not declare them
		ids = slices.Clone(remote.Storage.Instances)
	}
	if h.Kind == plan.StorageAttached && !slices.Contains(ids, h.Storage) {
		ids = append(ids, h.Storage)
	}
	return slices.DeleteFunc(ids, func(id api.StorageID) bool { return slices.Contains(u.state.Storage, id) })
}

// makeStorage creates the directories of new storage. A directory stays, even after it is detached, until the unit's
// own directory is removed, so that a refresh loses no data.
func (u *uniter) makeStorage(h plan.Hook, remote api.Unit) error {
	storage := u.storage(h, remote)
	for _, id := range u.unannouncedStorage(h, remote) {
		if err := os.MkdirAll(storage.Location(id), 0o755); err != nil {
			return fmt.Errorf("cannot make the storage %s: %w", id, err)
		}
	}
	return nil
}
