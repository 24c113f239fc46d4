package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// unsupportedJujuFlags has Juju flags that users and scripts are likely to pass, each with the reason why
// Plenum lacks it.
var unsupportedJujuFlags = map[string]string{
	"attach-storage":        "storage is always created and deleted with its unit",
	"bind":                  "there are no spaces",
	"bootstrap-base":        "the controller runs on an existing host",
	"bootstrap-constraints": "the controller runs on an existing host",
	"container":             "there are no Kubernetes charms",
	"credential":            "Plenum's clouds need no credentials",
	"disks":                 "there is no block storage",
	"metadata-source":       "agents come from the controller, and images from --config image=ALIAS",
	"model-default":         "every model starts with the --config of bootstrap",
	"public-key":            "a host is enrolled as an existing user, so only --private-key is needed",
	"release-storage":       "storage is always deleted with its unit, so use --destroy-storage",
	"storage-pool":          "storage is a directory on its unit's machine",
}

// explainFlag improves the error for a flag that a command does not take.
func explainFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		name := unknown.GetSpecifiedName()
		if reason := unsupportedJujuFlags[name]; reason != "" {
			return fmt.Errorf("--%s is not supported: %s", name, reason)
		}
	}
	return fmt.Errorf(`%w; see "%s --help"`, err, cmd.CommandPath())
}
