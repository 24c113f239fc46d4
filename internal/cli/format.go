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
	"text/tabwriter"
	"time"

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
	_, err := w.Write(rawControls.ReplaceAllFunc(data.Bytes(), func(char []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0])
	}))
	return err
}

func writeYAML(w io.Writer, value any) error {
	var asJSON bytes.Buffer
	if err := writeJSON(&asJSON, value); err != nil {
		return err
	}
	data, err := yaml.JSONToYAML(asJSON.Bytes())
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// table is rows of text under a heading.
type table [][]string

func newTable(heading ...string) table { return table{heading} }

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// String lines up the columns. A cell is always one line, free of control characters.
func (t table) String() string {
	var padded, trimmed strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for _, cell := range row {
			fmt.Fprint(columns, printable.Line(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	columns.Flush()
	for line := range strings.Lines(padded.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// writeTables writes the tables that have rows, and skips the others.
func writeTables(w io.Writer, tables ...table) error {
	var texts []string
	for _, t := range tables {
		if len(t) > 1 {
			texts = append(texts, t.String())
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
