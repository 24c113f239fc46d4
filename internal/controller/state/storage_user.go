package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// defaultStorageSize is Juju's size, in MiB, for storage that neither the operator nor the charm gives one.
const defaultStorageSize = 1024

// Filesystems returns every instance of storage in the model.
func (v View) Filesystems() []params.Filesystem {
	all := []params.Filesystem{}
	for name, app := range applications.All(v) {
		meta := charms.Value(v, app.Charm).Meta
		if len(meta.Storage) == 0 {
			continue
		}
		for _, u := range units.Under(v, name) {
			for _, id := range slices.Concat(u.Storage, u.RemovedStorage) {
				all = append(all, u.filesystem(id, meta.Storage[id.Name()]))
			}
		}
	}
	return all
}

func (u unitDoc) filesystem(id api.StorageID, declared charm.Storage) params.Filesystem {
	detail, life := u.StorageDetails[id], api.Alive
	status := params.StorageStatus{Status: "attached", Info: detail.Message, Since: detail.Since}
	if u.Life != api.Alive || slices.Contains(u.RemovedStorage, id) {
		status.Status, life = "detaching", api.Dying
	} else if detail.Location == "" {
		status.Status = "pending"
	}
	if status.Since.IsZero() { // the release recorded no time, and clients need one
		status.Since = time.Now().UTC()
	}
	tag, unit := names.NewStorageTag(string(id)).String(), names.NewUnitTag(u.Name).String()
	machine := names.NewMachineTag(u.Machine).String()
	filesystemID := u.Machine + strings.TrimPrefix(string(id), id.Name())
	return params.Filesystem{
		Tag: names.NewFilesystemTag(filesystemID).String(), Life: string(life), Status: status,
		Info: params.FilesystemInfo{
			ID: filesystemID, Pool: params.DirectoryPool,
			Size: cmp.Or(detail.Size, declared.MinimumSize, defaultStorageSize),
		},
		Machines: map[string]params.FilesystemAttachment{machine: {MountPoint: detail.Location, Life: string(life)}},
		Storage: params.StorageDetails{
			Tag: tag, OwnerTag: unit, Kind: params.FilesystemKind, Status: status, Life: string(life),
			Attachments: map[string]params.StorageAttachment{unit: {
				StorageTag: tag, UnitTag: unit, MachineTag: machine, Location: detail.Location, Life: string(life),
			}},
		},
	}
}

// Storage returns one instance.
func (v View) Storage(id api.StorageID) (params.StorageDetails, error) {
	u, err := v.storageOwner(id)
	if err != nil {
		return params.StorageDetails{}, err
	}
	return u.filesystem(id, v.metaOf(u.Name).Storage[id.Name()]).Storage, nil
}

func (v View) storageOwner(id api.StorageID) (unitDoc, error) {
	for _, u := range units.All(v) {
		if slices.Contains(u.Storage, id) || slices.Contains(u.RemovedStorage, id) {
			return u, nil
		}
	}
	return unitDoc{}, fmt.Errorf("storage %q %w", id, rpc.NotFound)
}

// AddStorage gives a unit more instances of one storage, and returns their IDs.
func (t *Txn) AddStorage(unit, name string, directive params.StorageDirective) ([]api.StorageID, error) {
	t.MarkAddition()
	u, err := t.unit(unit)
	if err != nil {
		return nil, err
	}
	if u.Life != api.Alive {
		return nil, invalid("unit %s is being removed", unit)
	}
	meta := t.metaOf(unit)
	count, err := directive.Instances(name, meta.Storage[name].MinimumSize)
	if err == nil {
		// This names the cause for storage that the charm lacks, or that no unit can have.
		err = meta.CheckStorage(map[string]int{name: max(1, meta.Storage[name].CountMin)})
	}
	if err != nil {
		return nil, invalid("%v", err)
	}
	sizes := slices.Repeat([]uint64{directive.Size}, meta.Storage[name].Limit())
	return t.growStorage(unit, name, count, sizes)
}

// RemoveStorage has a unit detach an instance, and then delete it.
func (t *Txn) RemoveStorage(id api.StorageID) error {
	t.MarkRemoval()
	u, err := t.storageOwner(id)
	if err != nil || u.Life != api.Alive || slices.Contains(u.RemovedStorage, id) {
		return err
	}
	if least := t.metaOf(u.Name).Storage[id.Name()].CountMin; u.storageCount(id.Name()) <= least {
		return invalid("cannot remove storage %s: the charm needs at least %d of storage %q", id, least, id.Name())
	}
	t.editUnit(u.Name, func(u *unitDoc) {
		u.Storage, u.RemovedStorage = withoutStorage(u.Storage, id), append(u.RemovedStorage, id)
	})
	return nil
}

func withoutStorage(ids []api.StorageID, id api.StorageID) []api.StorageID {
	return slices.DeleteFunc(ids, func(other api.StorageID) bool { return other == id })
}
