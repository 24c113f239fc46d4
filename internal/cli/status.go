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
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [SELECTOR...]",
		Short: "Show the model's applications, units and machines",
		Long: `Show the model's applications, units and machines.

With selectors, the output has only what matches any one of them. A unit brings its application,
machine, principal and subordinates, and an application or a machine brings its units.

  web  web/1  web/leader  3  'w*'  an application, a unit or a machine; * is a wildcard
  10.0.0.7  10.0.0.0/24            the machines with such an address
  active  blocked  waiting  maintenance  unknown  terminated
                                   the units whose workload is in that state
  error  idle  executing  allocating  rebooting  failed
                                   the units and machines whose agent is in that state
  80/tcp  8000-8100/udp            the units that have opened any of those ports
  exposed  not exposed             applications; only as the first arguments

The formats line, oneline and short have a line for each unit, and summary has counts by state.`,
		Example: `  plenum status --relations
  plenum status web 'db/*' --format json
  plenum status error blocked --format line
  plenum status --watch 2s`,
	}
	format := formatFlag(cmd, "tabular", "json", "yaml", "line", "oneline", "short", "summary")
	zone, retry := statusUTCFlag(cmd), statusRetryFlags(cmd)
	var relations bool
	cmd.Flags().BoolVar(&relations, "relations", false, "add a table of the relations")
	cmd.Flags().BoolVar(&relations, "integrations", false, "the same as --relations")
	storage := cmd.Flags().Bool("storage", false, "add a table of the storage, which JSON and YAML always have")
	period := cmd.Flags().Duration("watch", 0, "refresh the output at this `interval`, until interrupted")
	cmd.Flags().Lookup("watch").NoOptDefVal = "1s"

	return modelCommand(cmd, func(ctx context.Context, m *session, patterns []string) error {
		watching := cmd.Flags().Changed("watch")
		if watching {
			patterns = takeInterval(patterns, period)
		}
		request := params.StatusPatterns{Patterns: patterns, IncludeStorage: *storage || format.structured()}
		show := func(w io.Writer) error {
			var full params.FullStatus
			err := retry.call(ctx, func() (err error) {
				full, err = m.SelectStatus(ctx, request)
				return err
			})
			if err != nil {
				return err
			}
			if *storage && full.Storage == nil {
				return errors.New("cannot show storage, because the controller is too old; upgrade it")
			}
			if len(patterns) > 0 && isEmpty(full) && !watching {
				defer m.Infof("Nothing matches.")
			}
			m.setShownVersions(&full)
			switch format.name {
			case "json", "yaml":
				shown := formatStatus(full, m.Controller.Name, zone())
				shown.Storage = formatStorageList(full.Filesystems, format, zone())
				return format.write(w, shown)
			case "line", "oneline", "short":
				return writeStatusLines(w, full)
			case "summary":
				return writeStatusSummary(w, full)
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

// statusRetry says how often to ask again for a status while the controller is down.
type statusRetry struct {
	count uint
	delay time.Duration
}

func statusRetryFlags(cmd *cobra.Command) *statusRetry {
	r := &statusRetry{}
	cmd.Flags().UintVar(&r.count, "retry-count", 3, "the `number` of retries while the controller is down")
	cmd.Flags().DurationVar(&r.delay, "retry-delay", client.RetryDelay, "the pause before each retry")
	return r
}

func (r statusRetry) call(ctx context.Context, attempt func() error) error {
	for left := r.count; ; left-- {
		began := time.Now()
		err := attempt()
		// A controller that is frozen has used up a whole timeout, which is wait enough.
		frozen := time.Since(began) >= client.DialTimeout
		if left == 0 || frozen || !client.IsOutage(err) || sleep.For(ctx, r.delay) != nil {
			return err
		}
	}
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
