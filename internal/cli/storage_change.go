package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func storageTags(ids []string) (tags params.Entities, err error) {
	for _, id := range ids {
		if !names.IsValidStorage(id) {
			return tags, usageError(fmt.Errorf("invalid storage ID %q: expected one such as data/0", id))
		}
		tags.Entities = append(tags.Entities, params.Entity{Tag: names.NewStorageTag(id).String()})
	}
	return tags, nil
}

func addStorageCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:   "add-storage UNIT NAME[=COUNT,SIZE]...",
		Short: "Add storage to a unit",
		Long: `Add instances of a charm's storage to a unit, which then runs NAME-storage-attached for each.
The count defaults to 1. A size is recorded, but is neither reserved nor enforced.`,
		Example: "  plenum add-storage db/0 data\n  plenum add-storage db/0 data=2,10G logs",
		Args:    argCount(2, unlimited),
	}, func(ctx context.Context, m *session, args []string) error {
		unit, err := unitTags(args[:1])
		if err != nil {
			return err
		}
		var request params.AddStorageArgs
		directives := map[string]params.StorageDirective{}
		for _, arg := range args[1:] {
			name, directive, err := params.ParseAddedStorage(arg)
			if _, twice := directives[name]; err == nil && twice {
				err = fmt.Errorf("storage %q is given twice", name)
			}
			if err != nil {
				return usageError(err)
			}
			directives[name] = directive
			request.Storages = append(request.Storages,
				params.AddStorageArg{UnitTag: unit.Entities[0].Tag, Name: name, Directive: directive})
		}
		added, err := callOnce(ctx, m, params.AddStorage, request)
		for _, item := range added.Results {
			for _, tag := range item.Result.Tags {
				m.Infof("added storage %s to %s", idOf(tag), args[0])
			}
			err = errors.Join(err, item.Err())
		}
		if err == nil {
			warnOfSizes(m.console, directives)
		}
		return err
	})
}

func removeStorageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-storage STORAGE... --force",
		Short: "Delete instances of storage, with their data",
		Long: `Delete instances of storage. The unit runs NAME-storage-detaching, and then deletes the directory,
unless that is a location which existed before the unit. A unit keeps as many instances as its
charm needs. As in Juju, attached storage is removed only with --force.`,
		Example: "  plenum remove-storage data/2 --force",
		Args:    argCount(1, unlimited),
	}
	force := cmd.Flags().Bool("force", false, "remove the storage although it is attached; its hook still runs")
	return modelCommand(cmd, func(ctx context.Context, m *session, ids []string) error {
		tags, err := storageTags(ids)
		if err != nil {
			return err
		}
		var request params.RemoveStorageArgs
		for _, e := range tags.Entities {
			request.Storage = append(request.Storage,
				params.RemoveStorageArg{Tag: e.Tag, DestroyAttachments: *force, DestroyStorage: true})
		}
		outcomes, err := client.Call(ctx, m, params.RemoveStorage, request)
		for i, outcome := range outcomes.Results {
			if outcome.Err() == nil {
				m.Infof("removing %s", ids[i])
			} else if !m.alreadyDone(outcome.Err(), rpc.NotFound) {
				err = errors.Join(err, outcome.Err())
			}
		}
		return err
	})
}

// refusedStorageCommand stands for a command of Juju's that moves storage, so that a script's user learns why it fails.
func refusedStorageCommand(name string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: "Not supported", Example: "  plenum " + name, Hidden: true, DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return fmt.Errorf("%s is not supported: %s; see add-storage and remove-storage",
				name, params.StorageCannotMove)
		},
	}
}
