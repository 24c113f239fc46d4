package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// logFilter says which messages to ask for.
type logFilter struct {
	include, exclude             []string
	includeModule, excludeModule []string
	level                        string
	lines, limit                 uint
	replay, tail, noTail         bool
}

func debugLogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debug-log",
		Short: "Show the log of the model's agents and charms",
		Long: `Show the log of the model's agents and charms.

On a terminal it shows the last 10 lines and then follows. Otherwise it prints the whole
log and exits. The model's logging-config setting decides what is logged.

While it follows the log, it reconnects after an outage of the controller, and shows each
line once. --retry also waits for a controller that is down at the start, and --retry=false
makes any outage an error.`,
		Example: `  plenum debug-log
  plenum debug-log --replay --no-tail --include web/0 --level WARNING`,
		Args: argCount(0, 0),
	}
	var f logFilter
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.include, "include", "i", nil,
		"show only these units, applications or machines; `names` may contain *")
	flags.StringSliceVarP(&f.exclude, "exclude", "x", nil,
		"leave out the units, applications or machines with these `names`")
	flags.StringSliceVar(&f.includeModule, "include-module", nil, "show only these logging `modules`")
	flags.StringSliceVar(&f.excludeModule, "exclude-module", nil, "leave out these logging `modules`")
	flags.StringVarP(&f.level, "level", "l", "", "the lowest `level` to show: TRACE, DEBUG, INFO, WARNING or ERROR")
	flags.UintVarP(&f.lines, "lines", "n", 0, "start with this `number` of the latest lines")
	flags.UintVar(&f.limit, "limit", 0, "show this `number` of the latest lines and exit; 0 shows all")
	flags.BoolVar(&f.replay, "replay", false, "start from the beginning")
	flags.BoolVar(&f.tail, "tail", false, "follow the log")
	flags.BoolVar(&f.noTail, "no-tail", false, "do not follow the log")
	date := flags.Bool("date", false, "show dates")
	ms := flags.Bool("ms", false, "show milliseconds")
	location := flags.Bool("location", false, "show the file and line that logged each message")
	retry := flags.Bool("retry", false, "keep trying while the controller is down")
	pause := flags.Duration("retry-delay", time.Second, "the pause before each attempt to reconnect")
	format, zone := formatFlag(cmd, "text", "json"), utcFlag(cmd)

	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		query, err := f.query(flags.Changed, isTerminal(m.out))
		if err == nil && *pause <= 0 {
			err = errors.New("--retry-delay must be positive")
		}
		if err != nil {
			return usageError(err)
		}
		layout := time.TimeOnly
		if *date {
			layout = time.DateTime
		}
		if *ms {
			layout += ".000"
		}
		show := func(message params.LogMessage) error {
			message.Time = message.Time.In(zone())
			if !*location {
				message.Location = ""
			}
			if format.structured() {
				return writeJSON(m.out, shownLogMessage(message))
			}
			return writeLogLine(m.out, message, layout)
		}
		follows := !query.Has("noTail")
		switch {
		case *retry:
			err = m.ReadLogThroughOutages(ctx, query, *pause, show)
		case follows && !flags.Changed("retry"):
			if _, err = m.Connect(ctx); err == nil {
				err = m.ReadLogThroughOutages(ctx, query, *pause, show)
			}
		default:
			err = m.ReadLog(ctx, query, show)
		}
		if ctx.Err() != nil && follows {
			return nil // an interrupt is the normal way to stop following
		}
		return err
	})
}

type shownLogMessage struct {
	Tag     string    `json:"entity"`
	Time    time.Time `json:"timestamp"`
	Level   string    `json:"severity"`
	Module  string    `json:"module"`
	Message string    `json:"message"`

	Location string `json:"location,omitempty"`
}

func (f logFilter) query(given func(flag string) bool, terminal bool) (url.Values, error) {
	query := url.Values{
		"includeEntity": logEntities(f.include), "excludeEntity": logEntities(f.exclude),
		"includeModule": f.includeModule, "excludeModule": f.excludeModule,
	}
	if f.level != "" {
		level, ok := loggo.ParseLevel(f.level)
		if !ok {
			return nil, fmt.Errorf("invalid level %q: it must be TRACE, DEBUG, INFO, WARNING or ERROR", f.level)
		}
		query.Set("level", level.String())
	}

	ends := f.noTail || given("limit")
	follow := f.tail || (terminal && !ends)
	switch {
	case f.tail && ends:
		return nil, errors.New("cannot use --tail with --no-tail or --limit")
	case given("lines") && (f.replay || given("limit")):
		return nil, errors.New("cannot use --lines with --replay or --limit")
	case given("lines") || f.limit > 0:
		query.Set("backlog", strconv.FormatUint(uint64(max(f.lines, f.limit)), 10))
	case follow && !f.replay:
		query.Set("backlog", "10")
	default:
		query.Set("replay", "true")
	}
	if !follow {
		query.Set("noTail", "true")
	}
	return query, nil
}

// logEntities turns the names of units, applications and machines into patterns that match their tags in the log.
func logEntities(entities []string) (tags []string) {
	for _, name := range entities {
		switch tag := entityTag(name); {
		case strings.Contains(name, "/"):
			tags = append(tags, "unit-"+strings.ReplaceAll(name, "/", "-"))
		case tag == nil: // already a tag or a pattern
			tags = append(tags, name)
		case tag.Kind() == names.ApplicationTagKind:
			tags = append(tags, "unit-"+name+"-[0-9]*") // the digit leaves out the units of NAME-db
		default:
			tags = append(tags, tag.String())
		}
	}
	return tags
}

// writeLogLine writes a message. It indents all lines but the first, so that none can pass for another agent's message.
func writeLogLine(w io.Writer, m params.LogMessage, timeLayout string) error {
	safe := func(text string) string { return strings.ReplaceAll(printableText(text), "\n", "\n  ") }
	source := m.Module
	if m.Location != "" {
		source += " " + m.Location
	}
	_, err := fmt.Fprintf(w, "%s: %s %s %s %s\n", safe(m.Tag), m.Time.Format(timeLayout),
		paintState(w, safe(m.Level)), safe(source), safe(strings.TrimRight(m.Message, "\n")))
	return err
}
