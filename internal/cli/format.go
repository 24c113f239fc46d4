package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/plenum-agents/plenum/internal/base/printable"
)

// format is the value of a --format flag.
type format struct {
	name    string
	allowed []string
}

// formatFlag adds --format to cmd. The first format is the default.
func formatFlag(cmd *cobra.Command, formats ...string) *format {
	f := &format{name: formats[0], allowed: formats}
	cmd.Flags().Var(f, "format", "one of "+strings.Join(formats, ", "))
	return f
}

func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "format" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.allowed, name) {
		return fmt.Errorf("it must be one of %s", strings.Join(f.allowed, ", "))
	}
	f.name = name
	return nil
}

// structured reports whether the format is JSON or YAML, which write handles.
func (f *format) structured() bool { return f.name == "json" || f.name == "yaml" }

// write writes a value as JSON or YAML, in both cases by its JSON tags.
func (f *format) write(w io.Writer, value any) error {
	if f.name == "json" {
		return writeJSON(w, value)
	}
	return writeYAML(w, value)
}

// rawControls are the characters that encoding/json leaves as they are, although a
// terminal may obey them and YAML forbids them.
var rawControls = regexp.MustCompile(`[\x{7f}-\x{9f}\x{fffe}\x{ffff}]`)

func writeJSON(w io.Writer, value any) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := rawControls.ReplaceAllFunc(data.Bytes(), func(char []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0])
	})
	if isColored(w) {
		text = colorJSONKeys(text)
	}
	_, err := w.Write(text)
	return err
}

func writeYAML(w io.Writer, value any) error {
	var asJSON bytes.Buffer
	if err := writeJSON(&asJSON, value); err != nil {
		return err
	}
	data, err := yaml.JSONToYAML(asJSON.Bytes())
	if err != nil {
		return err
	}
	if isColored(w) {
		data = colorYAMLKeys(data)
	}
	_, err = w.Write(data)
	return err
}

// table is rows of text under a heading.
type table [][]string

func newTable(heading ...string) table { return table{heading} }

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// String lines up the columns. A cell is always one line, free of control characters.
func (t table) String() string { return t.render(false) }

func (t table) render(colored bool) string {
	widths := map[int]int{}
	for _, row := range t {
		for column, cell := range row {
			widths[column] = max(widths[column], utf8.RuneCountInString(printable.Line(cell)))
		}
	}
	var text strings.Builder
	for i, row := range t {
		var line strings.Builder
		for column, cell := range row {
			cell = printable.Line(cell)
			padding := strings.Repeat(" ", widths[column]-utf8.RuneCountInString(cell)+2)
			if colored && i == 0 {
				cell = bold.apply(cell)
			} else if colored && column < len(t[0]) && slices.Contains(stateColumns, t[0][column]) {
				cell = stateStyles[cell].apply(cell)
			}
			line.WriteString(cell + padding)
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return text.String()
}

// writeTables writes the tables that have rows, and skips the others.
func writeTables(w io.Writer, tables ...table) error {
	var texts []string
	for _, t := range tables {
		if len(t) > 1 {
			texts = append(texts, t.render(isColored(w)))
		}
	}
	_, err := io.WriteString(w, strings.Join(texts, "\n"))
	return err
}

// utcFlag adds --utc to cmd, and returns a function that gives the zone to show times in.
func utcFlag(cmd *cobra.Command) func() *time.Location {
	utc := cmd.Flags().Bool("utc", false, "show times in UTC")
	return func() *time.Location {
		if *utc {
			return time.UTC
		}
		return time.Local
	}
}

// statusUTCFlag is utcFlag for the commands that also obey $JUJU_STATUS_ISO_TIME.
func statusUTCFlag(cmd *cobra.Command) func() *time.Location {
	const variable = "JUJU_STATUS_ISO_TIME"
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		value := os.Getenv(variable)
		if value == "" || cmd.Flags().Changed("utc") {
			return nil
		}
		if cmd.Flags().Set("utc", value) != nil {
			return usageError(fmt.Errorf("invalid %s %q: expected true or false", variable, value))
		}
		return nil
	}
	return utcFlag(cmd)
}

// formatTime writes a time as Juju's status does.
func formatTime(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ""
	}
	return t.In(zone).Format("02 Jan 2006 15:04:05Z07:00")
}
