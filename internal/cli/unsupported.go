package cli

import (
	"cmp"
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
	"release-storage":       "storage is always deleted with its unit, so use --destroy-storage",
	"storage-pool":          "storage is a directory on its unit's machine",
}

// unsupportedByCommand is unsupportedJujuFlags for the flags whose reason holds only for one command. The key is the
// command's name and the flag's.
var unsupportedByCommand = map[string]string{
	"bootstrap force":           "bootstrap makes no check that can be skipped",
	"bootstrap keep-broken":     "a failed bootstrap reports its cause, and always removes what it has made",
	"bootstrap to":              "the controller runs on this host, or on the one given as manual/HOST",
	"create-backup no-download": "the controller keeps no backups, so a backup is always downloaded",
	"debug-log exclude-label":   "log lines have no labels; use --exclude-module",
	"debug-log include-label":   "log lines have no labels; use --include-module",
	"remove-storage no-destroy": "storage cannot exist without its unit",
	"enable-ha constraints":     "nodes run on existing hosts; name them with --to",

	"upgrade-controller ignore-agent-versions":  laggingAgents,
	"upgrade-controller reset-previous-upgrade": stuckUpgrade,
	"upgrade-model ignore-agent-versions":       laggingAgents,
	"upgrade-model reset-previous-upgrade":      stuckUpgrade,
}

const (
	laggingAgents = "an agent that is behind never prevents an upgrade, so leave the flag out"
	stuckUpgrade  = "to retry an upgrade that has failed, run the command again without the flag"
)

// explainFlag improves the error for a flag that a command does not take.
func explainFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		name := unknown.GetSpecifiedName()
		if reason := cmp.Or(unsupportedByCommand[cmd.Name()+" "+name], unsupportedJujuFlags[name]); reason != "" {
			return fmt.Errorf("--%s is not supported: %s", name, reason)
		}
	}
	return fmt.Errorf(`%w; see "%s --help"`, err, cmd.CommandPath())
}
