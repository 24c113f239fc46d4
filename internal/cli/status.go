package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show the model's applications, units and machines",
		Long: `Show the model's applications, units and machines.

Each NAME is an application, a unit or a machine, and may contain the wildcard *.
If you give names, the output has only the matches, with their machines and units.`,
		Example: `  plenum status --relations
  plenum status web 'db/*' --format json
  plenum status --watch 2s`,
	}
	format, zone := formatFlag(cmd, "tabular", "json", "yaml"), statusUTCFlag(cmd)
	var relations bool
	cmd.Flags().BoolVar(&relations, "relations", false, "add a table of the relations")
	cmd.Flags().BoolVar(&relations, "integrations", false, "the same as --relations")
	period := cmd.Flags().Duration("watch", 0, "refresh the output at this `interval`, until interrupted")
	cmd.Flags().Lookup("watch").NoOptDefVal = "1s"

	return modelCommand(cmd, func(ctx context.Context, m *session, patterns []string) error {
		watching := cmd.Flags().Changed("watch")
		if watching {
			patterns = takeInterval(patterns, period)
		}
		show := func(w io.Writer) error {
			full, err := client.Call(ctx, m, params.GetFullStatus, rpc.None{})
			if err != nil {
				return err
			}
			if full, err = full.Filter(patterns); err != nil {
				return err
			}
			m.setShownVersions(&full)
			if format.structured() {
				return format.write(w, formatStatus(full, m.Controller.Name, zone()))
			}
			tables := statusTables{
				controller: m.Controller.Name, zone: zone(), relations: relations, filtered: len(patterns) > 0,
			}
			return tables.write(w, full)
		}
		if watching {
			return watch(ctx, m.console, *period, show)
		}
		return show(m.out)
	})
}

// takeInterval finds the value in "--watch 2s", which is parsed as an argument because
// the flag may also stand alone. No name looks like a duration.
func takeInterval(args []string, interval *time.Duration) (rest []string) {
	return slices.DeleteFunc(args, func(arg string) bool {
		d, err := time.ParseDuration(arg)
		if err != nil || arg == "0" {
			return false
		}
		*interval = d
		return true
	})
}

// watch calls show at each period until ctx ends. An outage of the controller is only a warning.
func watch(ctx context.Context, c console, period time.Duration, show func(io.Writer) error) error {
	if period <= 0 {
		return errors.New("the interval of --watch must be positive")
	}
	const clearScreen = "\x1b[H\x1b[2J"
	for ctx.Err() == nil {
		var frame bytes.Buffer
		if isTerminal(c.out) {
			frame.WriteString(clearScreen)
		}
		var out io.Writer = &frame
		if isColored(c.out) {
			out = colorWriter{out}
		}
		err := show(out)
		if err != nil && !client.IsOutage(err) && ctx.Err() == nil {
			return err
		}
		if ctx.Err() != nil {
			break
		}
		if _, err := fmt.Fprintln(c.out, frame.String()); err != nil {
			return err
		}
		if err != nil {
			c.Warnf("%v", err)
		}
		_ = sleep.For(ctx, period) // the loop checks ctx
	}
	return nil
}
