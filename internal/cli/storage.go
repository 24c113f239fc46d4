package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// storageFlag adds --storage to cmd, for readStorage.
func storageFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("storage", nil,
		"`NAME=COUNT,SIZE`: how many directories each unit gets for the storage NAME, and their size, which is "+
			"not enforced; either may be left out, and the flag may be repeated")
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
			counts[name], err = directive.Instances(name, meta.Storage[name].MinimumSize)
		}
		if err != nil {
			return nil, err
		}
		directives[name] = directive
	}
	if err := meta.CheckStorage(counts); err != nil {
		return nil, err
	}
	warnOfSizes(c, directives)
	return directives, nil
}

// warnOfSizes says what becomes of a size, if any directive has one.
func warnOfSizes(c console, directives map[string]params.StorageDirective) {
	for _, directive := range directives {
		if directive.Size != 0 {
			c.Warnf("the size of storage is only recorded: no space is reserved, and no limit is set")
			return
		}
	}
}
