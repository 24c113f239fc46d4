package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/version"
)

type shownVersion struct {
	Juju     string `json:"version"` // Juju's clients pick their behaviour by this
	Plenum   string `json:"plenum-version"`
	Compiler string `json:"compiler,omitempty"` // only under Juju's name
	Commit   string `json:"git-commit,omitempty"`
	Go       string `json:"go-version,omitempty"`
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the client's version",
		Long: `Print the client's version, and the version of Juju that it is compatible with.

In JSON and YAML, "version" is Juju's and "plenum-version" is the client's.
Run under the name juju, it prints Juju's form, such as 3.6.0-ubuntu-amd64.`,
		Example: "  plenum version --all --format json",
		Args:    argCount(0, 0),
	}
	all := cmd.Flags().Bool("all", false, "also show how the client was built")
	format := formatFlag(cmd, "text", "json", "yaml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		shown := shownVersion{Juju: version.Juju + "-" + runtime.GOOS + "-" + runtime.GOARCH, Plenum: version.Current}
		if build, ok := debug.ReadBuildInfo(); ok && *all {
			shown.Go = build.GoVersion
			for _, setting := range build.Settings {
				if setting.Key == "vcs.revision" {
					shown.Commit = setting.Value
				}
			}
		}
		if consoleOf(cmd).asJuju {
			shown.Juju, shown.Compiler = jujuBinaryVersion(), runtime.Compiler
			if !*all {
				return format.write(cmd.OutOrStdout(), shown.Juju) // as YAML, this is also the plain text
			}
		}
		if *all || format.structured() {
			return format.write(cmd.OutOrStdout(), shown)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "plenum %s (compatible with Juju %s)\n", version.Current, version.Juju)
		return err
	}
	return cmd
}
