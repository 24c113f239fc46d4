package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// storageFlag adds --storage to cmd, for readStorage.
func storageFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("storage", nil,
		"`NAME=COUNT`: how many directories each unit gets for the storage NAME; may be repeated")
}

// withDestroyStorageFlag adds --destroy-storage to a command that removes units.
func withDestroyStorageFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("destroy-storage", false,
		"ignored, for compatibility with Juju: storage is always deleted with its unit")
	return cmd
}

// readStorage reads --storage arguments, and checks them against the charm.
func readStorage(c console, meta charm.Meta, args []string) (map[string]params.StorageDirective, error) {
	directives, counts := map[string]params.StorageDirective{}, map[string]int{}
	for _, arg := range args {
		name, directive, err := params.ParseStorage(arg)
		if _, twice := counts[name]; err == nil && twice {
			err = fmt.Errorf("storage %q is given twice", name)
		}
		if err == nil {
			counts[name], err = directive.Instances(name)
		}
		if err != nil {
			return nil, err
		}
		directives[name] = directive
	}
	if err := meta.CheckStorage(counts); err != nil {
		return nil, err
	}
	for _, name := range natural.Keys(meta.Storage) {
		if location := meta.Storage[name].Location; location != "" {
			c.Warnf("storage %q will be under its unit's directory, not at %s; storage-get tells the charm where",
				name, location)
		}
	}
	return directives, nil
}
