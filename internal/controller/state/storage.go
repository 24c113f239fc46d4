package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// A unit's storage is a list of IDs in its record. Its uniter makes the directories, and reports where they are.

// storageDetail is what is known of one instance.
type storageDetail struct {
	Size  uint64    `json:"size,omitempty"` // in MiB, if one was asked for
	Since time.Time `json:"since,omitzero"` // when the instance was added, and later when it was placed

	// These are from the uniter's latest report.
	Location string `json:"location,omitempty"`
	Message  string `json:"message,omitempty"`
}

func (u *unitDoc) setStorageDetail(id api.StorageID, detail storageDetail) {
	if u.StorageDetails == nil {
		u.StorageDetails = map[api.StorageID]storageDetail{}
	}
	u.StorageDetails[id] = detail
}

// storageCounts checks the operator's directives, and returns how many instances of each storage a new unit gets.
func storageCounts(meta charm.Meta, directives map[string]params.StorageDirective) (map[string]int, error) {
	counts := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(directives)) {
		count, err := directives[name].Instances(name, meta.Storage[name].MinimumSize)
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

func (u unitDoc) storageCount(name string) int { return countStorage(u.Storage, name) }

// storageRoom returns how many more instances a unit may add. A removed one counts until its location is free.
func (u unitDoc) storageRoom(name string, declared charm.Storage) int {
	return max(0, declared.Limit()-u.storageCount(name)-countStorage(u.RemovedStorage, name))
}

func countStorage(ids []api.StorageID, name string) (n int) {
	for _, id := range ids {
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
	maps.DeleteFunc(u.StorageDetails, func(id api.StorageID, _ storageDetail) bool {
		return !slices.Contains(u.Storage, id) && !slices.Contains(u.RemovedStorage, id)
	})
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		for range max(app.Storage[name], declared[name].CountMin) - u.storageCount(name) {
			t.newStorage(u, name, 0)
		}
	}
}

// newStorage gives a unit one more instance. A size of zero means the application's size.
func (t *Txn) newStorage(u *unitDoc, name string, size uint64) api.StorageID {
	id := api.StorageID(fmt.Sprintf("%s/%d", name, t.next("storage")))
	size = cmp.Or(size, applications.Value(t, applicationOf(u.Name)).StorageSizes[name])
	u.Storage = append(u.Storage, id)
	u.setStorageDetail(id, storageDetail{Size: size, Since: t.now})
	return id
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
	sizes := map[string]uint64{}
	for storage := range counts {
		if size := cmp.Or(directives[storage].Size, app.StorageSizes[storage]); size > 0 {
			sizes[storage] = max(size, meta.Storage[storage].MinimumSize)
		}
	}
	app.Storage, app.StorageSizes = counts, sizes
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

// wantedStorage returns what a unit's uniter needs to know of its storage.
func (u unitDoc) wantedStorage(meta charm.Meta) api.Storage {
	wanted := api.Storage{Instances: u.Storage, Removed: u.RemovedStorage, Room: map[string]int{}}
	if len(meta.Storage) == 0 {
		return wanted
	}
	wanted.Locations, wanted.MinimumSizes = map[api.StorageID]string{}, map[string]uint64{}
	for name, declared := range meta.Storage {
		wanted.Room[name] = u.storageRoom(name, declared)
		if declared.MinimumSize > 0 {
			wanted.MinimumSizes[name] = declared.MinimumSize
		}
	}
	for _, id := range u.Storage {
		if location := meta.Storage[id.Name()].LocationOf(string(id)); location != "" {
			wanted.Locations[id] = location
		}
	}
	return wanted
}

func (v View) metaOf(unit string) charm.Meta {
	return charms.Value(v, applications.Value(v, applicationOf(unit)).Charm).Meta
}

// addStorage gives a unit the storage that one of its hooks has asked for.
func (t *Txn) addStorage(self string, counts map[string]int, sizes map[string][]uint64) error {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if _, err := t.growStorage(self, name, counts[name], sizes[name]); err != nil {
			return err
		}
	}
	return nil
}

// growStorage adds instances to a unit, and returns their IDs. The first of them get the given sizes.
func (t *Txn) growStorage(unit, name string, count int, sizes []uint64) (added []api.StorageID, err error) {
	room := units.Value(t, unit).storageRoom(name, t.metaOf(unit).Storage[name])
	if count < 1 || count > room {
		return nil, invalid("cannot add %d of storage %q: the charm has room for %d more", count, name, room)
	}
	t.editUnit(unit, func(u *unitDoc) {
		for _, size := range slices.Concat(sizes, make([]uint64, count))[:count] {
			added = append(added, t.newStorage(u, name, size))
		}
	})
	return added, nil
}

// SetStoragePlaces records where a unit's uniter has put its storage. It skips instances that the unit no longer has.
func (t *Txn) SetStoragePlaces(self string, places []api.StoragePlace) error {
	u, err := t.liveUnit(self)
	if err != nil {
		return err
	}
	for _, place := range places {
		if len(place.Location)+len(place.Message) > maxStatusMessage {
			return invalid("the location and message of storage are limited to %d bytes", maxStatusMessage)
		}
		// Only the uniter that places an instance knows why it is there, so a report without a message is not news.
		detail := u.StorageDetails[place.ID]
		known := detail.Location == place.Location && (place.Message == "" || place.Message == detail.Message)
		switch removed := slices.Contains(u.RemovedStorage, place.ID); {
		case place.Deleted && removed:
			u.RemovedStorage = withoutStorage(u.RemovedStorage, place.ID)
			delete(u.StorageDetails, place.ID)
			t.stamp(agentScope(self))
		case !known && (removed || slices.Contains(u.Storage, place.ID)):
			detail.Location, detail.Message, detail.Since = place.Location, place.Message, t.now
			u.setStorageDetail(place.ID, detail)
		}
	}
	units.Put(t, self, u)
	return nil
}
