package facade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addStorage(t table) {
	userRead(t, params.ListStorage, listStorage)
	userRead(t, params.ListFilesystems, listFilesystems)
	userRead(t, params.ListVolumes, listVolumes)
	userRead(t, params.ShowStorage, showStorage)
	handle(t, params.AddStorage, modelUser, addStorageToUnits)
	userWriteEach(t, params.RemoveStorage,
		func(args params.RemoveStorageArgs) []params.RemoveStorageArg { return args.Storage }, removeStorage)
	handle(t, params.AttachStorage, modelUser, refuseToMoveStorage)
	handle(t, params.DetachStorage, modelUser, refuseToMoveStorage)
}

// lists is the reply to a request with filters.
type lists[T any] = params.Results[params.Result[[]T]]

func listStorage(v state.View, args params.Filters[rpc.None]) (lists[params.StorageDetails], error) {
	all := storageOf(v.Filesystems())
	return resultsOf(args.Filters, func(rpc.None) params.Result[[]params.StorageDetails] {
		return params.Result[[]params.StorageDetails]{Result: all}
	}), nil
}

func storageOf(filesystems []params.Filesystem) []params.StorageDetails {
	all := make([]params.StorageDetails, len(filesystems))
	for i, f := range filesystems {
		all[i] = f.Storage
	}
	return all
}

func listFilesystems(v state.View, args params.Filters[params.MachineFilter]) (lists[params.Filesystem], error) {
	all := v.Filesystems()
	return resultsOf(args.Filters, func(filter params.MachineFilter) (result params.Result[[]params.Filesystem]) {
		for _, tag := range filter.Machines {
			if _, err := names.ParseMachineTag(tag); err != nil {
				result.Outcome = params.OutcomeOf(err)
				return result
			}
		}
		result.Result = slices.DeleteFunc(slices.Clone(all), func(f params.Filesystem) bool {
			isOn := func(machine string) bool { _, on := f.Machines[machine]; return on }
			return len(filter.Machines) > 0 && !slices.ContainsFunc(filter.Machines, isOn)
		})
		return result
	}), nil
}

// listVolumes finds none, because a volume is block storage.
func listVolumes(_ state.View, args params.Filters[params.MachineFilter]) (lists[rpc.None], error) {
	return resultsOf(args.Filters, func(params.MachineFilter) params.Result[[]rpc.None] {
		return params.Result[[]rpc.None]{Result: []rpc.None{}}
	}), nil
}

// storageID reads a tag. python-libjuju also sends storage-NAME/N, and a bare ID.
func storageID(text string) (api.StorageID, error) {
	if id := strings.TrimPrefix(text, names.StorageTagKind+"-"); names.IsValidStorage(id) {
		return api.StorageID(id), nil
	}
	tag, err := names.ParseStorageTag(text)
	return api.StorageID(tag.Id()), err
}

func showStorage(v state.View, args params.Entities) (params.Results[params.Result[params.StorageDetails]], error) {
	return resultsOf(args.Entities, func(e params.Entity) (result params.Result[params.StorageDetails]) {
		id, err := storageID(e.Tag)
		if err == nil {
			result.Result, err = v.Storage(id)
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

func addStorageToUnits(
	ctx context.Context, s *Session, args params.AddStorageArgs,
) (params.Results[params.Result[params.AddedStorage]], error) {
	return resultsOf(args.Storages, func(arg params.AddStorageArg) params.Result[params.AddedStorage] {
		added, err := writeWithResult(ctx, s, func(t *state.Txn) (added params.AddedStorage, err error) {
			unit, err := names.ParseUnitTag(arg.UnitTag)
			if err != nil {
				return added, err
			}
			ids, err := t.AddStorage(unit.Id(), arg.Name, arg.Directive)
			for _, id := range ids {
				added.Tags = append(added.Tags, names.NewStorageTag(string(id)).String())
			}
			return added, err
		})
		return params.Result[params.AddedStorage]{Result: added, Outcome: params.OutcomeOf(err)}
	}), nil
}

func removeStorage(t *state.Txn, arg params.RemoveStorageArg) error {
	id, err := storageID(arg.Tag)
	if err != nil {
		return err
	}
	if _, err := t.Storage(id); err != nil {
		return err
	}
	if !arg.DestroyStorage {
		return fmt.Errorf("removing storage without destroying it is %w: %s",
			rpc.NotSupported, params.StorageCannotMove)
	}
	if !arg.DestroyAttachments && !arg.Force {
		return fmt.Errorf("cannot remove storage %s, because it is attached: use --force to delete it and its data", id)
	}
	return t.RemoveStorage(id)
}

func refuseToMoveStorage(context.Context, *Session, rpc.None) (params.Outcomes, error) {
	return params.Outcomes{}, fmt.Errorf("attaching or detaching storage is %w: %s",
		rpc.NotSupported, params.StorageCannotMove)
}

// withStorageOfShownUnits drops the filesystems of the units that a status lacks, and lists the storage of the others.
func withStorageOfShownUnits(full params.FullStatus) params.FullStatus {
	shown := map[string]bool{}
	for _, app := range full.Applications {
		for name, unit := range app.Units {
			shown[names.NewUnitTag(name).String()] = true
			for name := range unit.Subordinates {
				shown[names.NewUnitTag(name).String()] = true
			}
		}
	}
	full.Filesystems = slices.DeleteFunc(full.Filesystems, func(f params.Filesystem) bool {
		return !shown[f.Storage.OwnerTag]
	})
	full.Storage = storageOf(full.Filesystems)
	return full
}
