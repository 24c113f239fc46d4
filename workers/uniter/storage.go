package uniter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/storage"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// errStorage marks a failure to make a directory, which the operator must see.
var errStorage = errors.New("cannot make storage")

// storage returns the unit's storage as a hook sees it. That includes instances whose storage-attached hook has yet
// to run, and the instance that is being detached.
func (u *uniter) storage(h plan.Hook, remote api.Unit) tools.Storage {
	return tools.Storage{Attached: u.storageIDs(h, remote), Locations: maps.Clone(u.storageDirs), Hook: h.Storage}
}

func (u *uniter) storageIDs(h plan.Hook, remote api.Unit) []api.StorageID {
	return slices.Concat(u.state.Storage, u.unannouncedStorage(h, remote))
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

// makeStorage prepares each instance that a hook will see, once in the life of the uniter, and tells the controller
// where it is. A directory stays, even after it is detached, so that a refresh loses no data.
func (u *uniter) makeStorage(ctx context.Context, h plan.Hook, remote api.Unit) error {
	ids := u.storageIDs(h, remote)
	var made []api.StoragePlace
	for _, id := range ids {
		if u.storageDirs[id] != "" {
			continue
		}
		place, err := u.placeStorage(id, remote.Storage.Locations[id], slices.Concat(ids, remote.Storage.Removed))
		if err != nil {
			return fmt.Errorf("%w %s: %w", errStorage, id, err)
		}
		made = append(made, place)
	}
	if len(made) == 0 {
		return nil
	}
	if err := u.API.SetStoragePlaces(ctx, made); err != nil {
		return fmt.Errorf("cannot report where the storage is: %w", err)
	}
	for _, place := range made {
		u.storageDirs[place.ID] = place.Location
	}
	return nil
}

// tidyStorage does what needs no hook. It prepares the storage of a unit that has just been upgraded or restarted, and
// deletes the removed instances that the charm has let go of.
func (u *uniter) tidyStorage(ctx context.Context, remote api.Unit) error {
	if err := u.makeStorage(ctx, plan.Hook{}, remote); err != nil && !errors.Is(err, errStorage) {
		return err // the next hook reports any other failure
	}
	for _, id := range remote.Storage.Removed {
		failed := u.state.HookFailure
		if slices.Contains(u.state.Storage, id) || (failed != nil && failed.Hook.Storage == id) {
			continue
		}
		place := api.StoragePlace{ID: id, Deleted: true}
		if err := storage.Unit(u.Agent.Dir()).Delete(string(id)); err != nil {
			place = api.StoragePlace{ID: id, Location: u.storageDirs[id], Message: err.Error()}
		}
		if err := u.API.SetStoragePlaces(ctx, []api.StoragePlace{place}); err != nil {
			return fmt.Errorf("cannot report on the removal of storage %s: %w", id, err)
		}
	}
	return nil
}

// placeStorage makes an instance's directory, at the wanted location if it can be there.
func (u *uniter) placeStorage(id api.StorageID, wanted string, inUse []api.StorageID) (api.StoragePlace, error) {
	unit, place := storage.Unit(u.Agent.Dir()), api.StoragePlace{ID: id}
	_, placed, err := unit.Find(string(id))
	if err == nil && !placed {
		place.Message, err = u.placeNewStorage(id, wanted, inUse)
	}
	if err == nil {
		place.Location, err = unit.Make(string(id))
	}
	if err != nil {
		return place, err
	}
	if place.Location != unit.Inside(string(id)) {
		if err := storage.Mount(place.Location); err != nil {
			place.Message = fmt.Sprintf("cannot make %s a mount point: %v", place.Location, err)
		}
	}
	if place.Message != "" {
		u.logger.Warningf("storage %s: %s", id, place.Message)
	}
	return place, nil
}

// placeNewStorage decides where an instance is. If that is not the wanted location, the message says why.
func (u *uniter) placeNewStorage(id api.StorageID, wanted string, inUse []api.StorageID) (message string, err error) {
	unit := storage.Unit(u.Agent.Dir())
	if wanted == "" {
		return "", unit.PlaceInside(string(id))
	}
	err = storage.Unusable("a local machine shares its host")
	if service.HasUnit(u.Agent.Dir()) {
		isInUse := func(id string) bool { return slices.Contains(inUse, api.StorageID(id)) }
		err = unit.PlaceAt(string(id), wanted, isInUse)
	}
	if reason, ok := errors.AsType[storage.Unusable](err); ok {
		return fmt.Sprintf("not at %s, because %s", wanted, reason), unit.PlaceInside(string(id))
	}
	return "", err
}
