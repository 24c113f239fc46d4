package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// jujuFlags has Juju flags that users and scripts are likely to pass, each with the reason why Plenum lacks it.
var jujuFlags = map[string]string{
	"attach-storage":        "storage goes with its unit",
	"bind":                  "there are no spaces",
	"bootstrap-base":        "the controller runs on a host that exists",
	"bootstrap-constraints": "the controller runs on a host that exists",
	"channel":               "there is no Charmhub, so give the path of a charm",
	"container":             "there are no Kubernetes charms",
	"credential":            "Plenum's clouds need none",
	"disks":                 "there is no block storage",
	"metadata-source":       "agents come from the controller, and images from --config image=ALIAS",
	"model-default":         "every model starts with the --config of bootstrap",
	"public-key":            "a host is enrolled as an existing user, so only --private-key is needed",
	"release-storage":       "storage goes with its unit, so give --destroy-storage",
	"storage-pool":          "storage is a directory on its unit's machine",
}

// explainFlag improves the error for a flag that a command does not take.
func explainFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && jujuFlags[unknown.GetSpecifiedName()] != "" {
		name := unknown.GetSpecifiedName()
		return fmt.Errorf("--%s is not supported: %s", name, jujuFlags[name])
	}
	return fmt.Errorf(`%w; see "%s --help"`, err, cmd.CommandPath())
}
