package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/juju/loggo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/internal/base/printable"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/version"
)

const loggingConfigVariable = "JUJU_LOGGING_CONFIG"

// addGlobalFlags adds the flags that every command takes, before or after its name.
func addGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolP("quiet", "q", false, "leave out the informational lines on standard error")
	flags.Bool("verbose", false, "also say which controller and model the command acts on")
	flags.Bool("show-log", false, "show the client's own log on standard error")
	flags.Bool("debug", false, "show the client's own log, with every API call")
	flags.String("logging-config", "",
		"show the client's own log at these `levels`, such as plenum.api=DEBUG (default $"+loggingConfigVariable+")")
	flags.BoolP("no-browser-login", "B", false, "never open a browser to log in, which Plenum does not do anyway")
	flags.Bool("no-alias", false, "do not expand the aliases of the client's file aliases")

	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if globalFlag(cmd, "quiet") && globalFlag(cmd, "verbose") {
			return usageError(errors.New("cannot use --quiet with --verbose"))
		}
		return usageError(startLog(cmd))
	}
}

// globalFlag returns the value of a boolean global flag.
func globalFlag(cmd *cobra.Command, name string) bool {
	value, _ := cmd.Root().PersistentFlags().GetBool(name) // false for a command that is not in the tree
	return value
}

// yieldShorthands lets an extension's command keep a flag such as -q, which is also short for a global flag.
func yieldShorthands(root, cmd *cobra.Command) {
	root.PersistentFlags().VisitAll(func(global *pflag.Flag) {
		if cmd.Flags().ShorthandLookup(global.Shorthand) != nil && cmd.Flags().Lookup(global.Name) == nil {
			long := *global
			long.Shorthand = ""
			cmd.Flags().AddFlag(&long)
		}
	})
}

// startLog gives the command's context a log on the error stream, if a flag asks for one.
func startLog(cmd *cobra.Command) error {
	levels := cmd.Root().PersistentFlags().Lookup("logging-config").Value.String()
	level := loggo.INFO
	if globalFlag(cmd, "debug") {
		level = loggo.DEBUG
	} else if levels == "" && !globalFlag(cmd, "show-log") {
		return nil
	}
	log := loggo.NewContext(level)
	if err := log.ConfigureLoggers(cmp.Or(levels, os.Getenv(loggingConfigVariable))); err != nil {
		return fmt.Errorf("invalid --logging-config or $%s: %w", loggingConfigVariable, err)
	}
	if err := log.AddWriter("stderr", logWriter{cmd.ErrOrStderr()}); err != nil {
		return err
	}
	// The arguments are left out, because they may hold secrets.
	log.GetLogger("plenum.cli").Infof("running %s, of Plenum %s", cmd.CommandPath(), version.Current)
	cmd.SetContext(client.WithLogger(cmd.Context(), log.GetLogger("plenum.api")))
	return nil
}

type logWriter struct{ out io.Writer }

func (w logWriter) Write(e loggo.Entry) {
	fmt.Fprintf(w.out, "%s %-5s %s %s\n",
		e.Timestamp.Format(time.TimeOnly+".000"), e.Level, e.Module, printable.Line(e.Message))
}
