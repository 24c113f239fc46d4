package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/internal/client/home"
)

// expandAlias replaces the command's name in a command line, if the user has defined it as an alias. An alias may
// have the name of a command, and is expanded only once.
func expandAlias(root *cobra.Command, h home.Home, args []string) []string {
	scratch := &cobra.Command{} // so that this parse sets none of the real flags
	addGlobalFlags(scratch)
	leading := pflag.NewFlagSet("", pflag.ContinueOnError)
	leading.AddFlagSet(scratch.PersistentFlags())
	leading.SetInterspersed(false)
	leading.SetOutput(io.Discard)
	if leading.Parse(args) != nil || leading.NArg() == 0 || globalFlag(scratch, "no-alias") {
		return args
	}
	aliases, err := h.Aliases()
	if err != nil && leading.Arg(0) != cobra.ShellCompRequestCmd {
		consoleOf(root).Warnf("%v", err)
	}
	at := len(args) - leading.NArg()
	words, found := aliases[args[at]]
	if !found || slices.Contains(args[at:], "--no-alias") {
		return args
	}
	return slices.Concat(args[:at], words, args[at+1:])
}
