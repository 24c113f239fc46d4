package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// A unit's storage is a list of IDs in its record. Its uniter makes the directories.

// storageCounts checks the operator's directives, and returns how many instances of each storage a new unit gets.
func storageCounts(meta charm.Meta, directives map[string]params.StorageDirective) (map[string]int, error) {
	counts := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(directives)) {
		count, err := directives[name].Instances(name)
		if err != nil {
			return nil, invalid("%v", err)
		}
		counts[name] = count
	}
	if err := meta.CheckStorage(counts); err != nil {
		return nil, invalid("%v", err)
	}
	return counts, nil
}

func (u unitDoc) storageCount(name string) (n int) {
	for _, id := range u.Storage {
		if id.Name() == name {
			n++
		}
	}
	return n
}

// reconcileStorage removes from a unit the storage that its application's charm does not declare, and adds the
// instances that the unit lacks.
func (t *Txn) reconcileStorage(u *unitDoc) {
	app := applications.Value(t, applicationOf(u.Name))
	declared := charms.Value(t, app.Charm).Meta.Storage
	u.Storage = slices.DeleteFunc(u.Storage, func(id api.StorageID) bool {
		_, kept := declared[id.Name()]
		return !kept
	})
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		t.growStorage(u, name, max(app.Storage[name], declared[name].CountMin)-u.storageCount(name))
	}
}

func (t *Txn) growStorage(u *unitDoc, name string, by int) {
	for range by {
		u.Storage = append(u.Storage, api.StorageID(fmt.Sprintf("%s/%d", name, t.next("storage"))))
	}
}

// setStorage runs when an application gets a new charm. It updates the storage of the application and its units
// to match that charm and the operator's directives.
func (t *Txn) setStorage(name string, directives map[string]params.StorageDirective) error {
	app := applications.Value(t, name)
	meta := charms.Value(t, app.Charm).Meta
	counts, err := storageCounts(meta, directives)
	if err != nil {
		return err
	}
	for storage, declared := range meta.Storage {
		if _, given := counts[storage]; !given && app.Storage[storage] > 0 {
			counts[storage] = min(app.Storage[storage], declared.Limit())
		}
	}
	app.Storage = counts
	applications.Put(t, name, app)

	for _, u := range units.Under(t, name) {
		if u.Life != api.Alive {
			continue
		}
		t.reconcileStorage(&u)
		units.Put(t, u.Name, u)
		for storage, declared := range meta.Storage {
			if has := u.storageCount(storage); has > declared.Limit() {
				return invalid("unit %s has %d of storage %q, and the new charm takes at most %d",
					u.Name, has, storage, declared.Limit())
			}
		}
	}
	return nil
}

// storageRoom returns how many more instances of each storage a unit may add.
func (u unitDoc) storageRoom(meta charm.Meta) map[string]int {
	room := map[string]int{}
	for name, declared := range meta.Storage {
		room[name] = declared.Limit() - u.storageCount(name)
	}
	return room
}

// addStorage gives a unit the storage that one of its hooks has asked for.
func (t *Txn) addStorage(self string, counts map[string]int) error {
	if len(counts) == 0 {
		return nil
	}
	u := units.Value(t, self)
	room := u.storageRoom(charms.Value(t, applications.Value(t, applicationOf(self)).Charm).Meta)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] < 1 || counts[name] > room[name] {
			return invalid("cannot add %d of storage %q: the charm has room for %d more",
				counts[name], name, room[name])
		}
		t.growStorage(&u, name, counts[name])
	}
	units.Put(t, self, u)
	t.stamp(agentScope(self))
	return nil
}
