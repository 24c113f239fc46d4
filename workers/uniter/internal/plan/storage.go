package plan

import (
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
)

func (p planner) initialStorage() (Op, bool) { return p.attachIf(!p.Installed) }

// addedStorage waits until any new charm is deployed, because the old charm may not declare the storage.
func (p planner) addedStorage() (Op, bool) {
	return p.attachIf(p.Started && p.Charm == CharmOf(p.remote))
}

func (p planner) attachIf(ready bool) (Op, bool) {
	for _, id := range p.remote.Storage.Instances {
		if ready && !slices.Contains(p.Storage, id) {
			return p.run(Hook{Kind: StorageAttached, Storage: id}), true
		}
	}
	return Op{}, false
}

// detachStorage runs before a new charm is deployed, because the new charm may not declare the storage.
func (p planner) detachStorage() (Op, bool) {
	for _, id := range p.Storage {
		if p.remote.Life != api.Alive || !slices.Contains(p.remote.Storage.Instances, id) {
			return p.run(Hook{Kind: StorageDetaching, Storage: id}), true
		}
	}
	return Op{}, false
}

func storageAfter(attached []api.StorageID, h Hook) []api.StorageID {
	others := slices.DeleteFunc(slices.Clone(attached), func(id api.StorageID) bool { return id == h.Storage })
	if h.Kind == StorageAttached {
		return append(others, h.Storage)
	}
	return others
}
