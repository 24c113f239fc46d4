package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// These types have the JSON of "juju storage", which differs from the API's.

type shownStorageList struct {
	Storage     map[string]shownStorage    `json:"storage,omitempty"`
	Filesystems map[string]shownFilesystem `json:"filesystems,omitempty"`
}

type shownStorage struct {
	Kind        string           `json:"kind"`
	Life        string           `json:"life"`
	Status      shownState       `json:"status"`
	Persistent  bool             `json:"persistent"`
	Attachments shownAttachments `json:"attachments"`
}

type shownAttachments struct {
	Machines map[string]params.FilesystemAttachment `json:"machines,omitempty"`
	Units    map[string]shownUnitAttachment         `json:"units"`
}

type shownUnitAttachment struct {
	Machine  string `json:"machine"`
	Location string `json:"location,omitempty"`
	Life     string `json:"life"`
}

type shownFilesystem struct {
	ProviderID string `json:"provider-id"`
	Storage    string `json:"storage"`

	// Juju spells this key with a capital in JSON, and without one in YAML.
	JSONAttachments shownAttachments `json:"Attachments,omitzero"`
	YAMLAttachments shownAttachments `json:"attachments,omitzero"`

	Pool   string     `json:"pool"`
	Size   uint64     `json:"size"`
	Life   string     `json:"life"`
	Status shownState `json:"status"`
}

func formatStorage(s params.StorageDetails, zone *time.Location) shownStorage {
	units := map[string]shownUnitAttachment{}
	for tag, a := range s.Attachments {
		units[idOf(tag)] = shownUnitAttachment{Machine: idOf(a.MachineTag), Location: a.Location, Life: a.Life}
	}
	return shownStorage{
		Kind: "filesystem", Life: s.Life, Persistent: s.Persistent, Attachments: shownAttachments{Units: units},
		Status: shownState{Current: s.Status.Status, Message: s.Status.Info, Since: formatTime(s.Status.Since, zone)},
	}
}

func formatStorageList(filesystems []params.Filesystem, f *format, zone *time.Location) (list shownStorageList) {
	if len(filesystems) > 0 {
		list.Storage, list.Filesystems = map[string]shownStorage{}, map[string]shownFilesystem{}
	}
	for _, fs := range filesystems {
		id, storage := idOf(fs.Storage.Tag), formatStorage(fs.Storage, zone)
		attachments := storage.Attachments
		attachments.Machines = map[string]params.FilesystemAttachment{}
		for tag, attachment := range fs.Machines {
			attachments.Machines[idOf(tag)] = attachment
		}
		shown := shownFilesystem{
			ProviderID: fs.Info.ID, Storage: id, Pool: fs.Info.Pool, Size: fs.Info.Size,
			Life: fs.Life, Status: storage.Status,
		}
		if f.name == "json" {
			shown.JSONAttachments = attachments
		} else {
			shown.YAMLAttachments = attachments
		}
		list.Storage[id], list.Filesystems[idOf(fs.Tag)] = storage, shown
	}
	return list
}

func storageTable(filesystems []params.Filesystem) table {
	rows := map[string][]string{}
	for _, fs := range filesystems {
		unit, id := idOf(fs.Storage.OwnerTag), idOf(fs.Storage.Tag)
		location := fs.Storage.Attachments[fs.Storage.OwnerTag].Location
		rows[unit+" "+id] = []string{
			unit, id, "filesystem", fs.Info.Pool, storageSize(fs.Info.Size), fs.Status.Status, location, fs.Status.Info,
		}
	}
	t := newTable("Unit", "Storage ID", "Type", "Pool", "Size", "Status", "Location", "Message")
	for _, key := range natural.Keys(rows) {
		t.add(rows[key]...)
	}
	return t
}

func storageSize(mib uint64) string {
	if mib < 1024 {
		return fmt.Sprintf("%dMiB", mib)
	}
	return fmt.Sprintf("%.1fGiB", float64(mib)/1024)
}

func storageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "storage",
		Aliases: []string{"list-storage"},
		Short:   "List the model's storage",
		Long: `List the model's storage. Each instance is a directory on its unit's machine. Its size is
what was asked for, and is neither reserved nor enforced.`,
		Example: "  plenum storage\n  plenum storage --filesystem --format json",
		Args:    argCount(0, 0),
	}
	format, zone := formatFlag(cmd, "tabular", "json", "yaml"), utcFlag(cmd)
	onlyFilesystems := cmd.Flags().Bool("filesystem", false, "list only filesystems, which all storage is")
	onlyVolumes := cmd.Flags().Bool("volume", false, "list only volumes, of which there are none")
	cmd.MarkFlagsMutuallyExclusive("filesystem", "volume")
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		everything := params.Filters[params.MachineFilter]{Filters: []params.MachineFilter{{}}}
		lists, err := client.Call(ctx, m, params.ListFilesystems, everything)
		var filesystems []params.Filesystem
		for _, list := range lists.Results {
			filesystems, err = list.Result, errors.Join(err, list.Err())
		}
		if err != nil {
			return err
		}
		if *onlyVolumes {
			filesystems = nil
		}
		if format.structured() {
			shown := formatStorageList(filesystems, format, zone())
			if *onlyFilesystems {
				shown.Storage = nil
			}
			return format.write(m.out, shown)
		}
		if len(filesystems) == 0 {
			m.Infof("No storage to display.")
		}
		return writeTables(m.out, storageTable(filesystems))
	})
}

func showStorageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-storage STORAGE...",
		Short:   "Show instances of storage",
		Example: "  plenum show-storage data/0",
		Args:    argCount(1, unlimited),
	}
	format, zone := formatFlag(cmd, "yaml", "json"), utcFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, ids []string) error {
		tags, err := storageTags(ids)
		if err != nil {
			return err
		}
		found, err := client.Call(ctx, m, params.ShowStorage, tags)
		shown := map[string]shownStorage{}
		for i, item := range found.Results {
			shown[ids[i]], err = formatStorage(item.Result, zone()), errors.Join(err, item.Err())
		}
		if err != nil {
			return err
		}
		return format.write(m.out, shown)
	})
}
