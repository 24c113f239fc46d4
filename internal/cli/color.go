package cli

import (
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
)

// colorCommands are the commands that take --color and --no-color.
var colorCommands = []string{"config", "debug-log", "exec", "machines", "model-config", "run", "show-machine", "status"}

// colorWriter marks a stream on which tables, JSON, YAML and log lines are written in colour.
type colorWriter struct{ io.Writer }

func addColorFlags(cmd *cobra.Command) {
	if !slices.Contains(colorCommands, cmd.Name()) {
		return
	}
	color := cmd.Flags().Bool("color", false, "write the result in colour")
	noColor := cmd.Flags().Bool("no-color", false, "write the result without colour, which is the default")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *color && *noColor {
			return usageError(errors.New("cannot use --color with --no-color"))
		}
		if *color {
			cmd.SetOut(colorWriter{cmd.OutOrStdout()})
		}
		return run(cmd, args)
	}
}

func isColored(w io.Writer) bool {
	_, colored := w.(colorWriter)
	return colored
}

// style is the parameter of a terminal's escape sequence. The empty style changes nothing.
type style string

const (
	bold   style = "1"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	blue   style = "34"
)

func (s style) apply(text string) string {
	if s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// paint applies a style to text for a stream, if that stream is in colour.
func paint(w io.Writer, s style, text string) string {
	if !isColored(w) {
		return text
	}
	return s.apply(text)
}

func paintState(w io.Writer, state string) string { return paint(w, stateStyles[state], state) }

// stateStyles has the colours of statuses and of log levels.
var stateStyles = map[string]style{
	"active": green, "idle": green, "started": green, "running": green, "attached": green, "INFO": green,
	"allocating": yellow, "executing": yellow, "maintenance": yellow, "pending": yellow, "rebooting": yellow,
	"unknown": yellow, "waiting": yellow, "WARNING": yellow,
	"blocked": red, "down": red, "error": red, "failed": red, "lost": red, "terminated": red,
	"ERROR": red, "CRITICAL": red,
}

// stateColumns are the headings of the columns that hold a status.
var stateColumns = []string{"Agent", "State", "Status", "Workload"}

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)
	yamlKey    = regexp.MustCompile(`(?m)^([ -]*)([\w./-]+)(:(?: |$))`)
)

func colorJSONKeys(data []byte) []byte {
	return jsonString.ReplaceAllFunc(data, func(text []byte) []byte {
		if end := len(text) - 1; text[end] == ':' {
			return []byte(blue.apply(string(text[:end])) + ":")
		}
		return text
	})
}

func colorYAMLKeys(data []byte) []byte {
	return yamlKey.ReplaceAll(data, []byte("${1}"+blue.apply("${2}")+"${3}"))
}
