package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/reference/commands.md")

func TestCommandsPage(t *testing.T) {
	const path = "../../docs/reference/commands.md"
	want := commandsPage(New())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is stale (%v); run: go test ./internal/cli -update", path, err)
	}
}

// Each example must at least name a real command, with flags and arguments that it takes.
func TestExamples(t *testing.T) {
	for _, cmd := range tree(New()) {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			for _, operator := range []string{" && ", " >", " | "} {
				line, _, _ = strings.Cut(line, operator)
			}
			found, args, err := New().Find(strings.Fields(line)[1:])
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

func tree(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, tree(sub)...)
	}
	return all
}

func commandsPage(root *cobra.Command) string {
	var page, sections strings.Builder
	page.WriteString(`# Commands

<!-- Generated from the commands' help by: go test ./internal/cli -update -->

` + root.Long + `

A command that acts on a model takes ` + "`-m [CONTROLLER:]MODEL`" + `. Results go to standard output, and
everything else to standard error. A failure prints ` + "`ERROR`" + ` and its cause. The exit code is then 2
for an unknown flag, a malformed flag or the wrong number of arguments, 130 after an interruption, and otherwise 1.
`)
	page.WriteString(`
A command that has ` + "`--format`" + ` also takes ` + "`-o FILE`" + `, which writes the result to FILE.` +
		` If the command fails
before it has a result, FILE is left as it was. Every command takes these flags, before or after its name:
`)
	writeFlags(&page, root)
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n| %s | |\n|---|---|\n", group.ID)
		for _, cmd := range root.Commands() {
			if cmd.GroupID != group.ID {
				continue
			}
			fmt.Fprintf(&page, "| [`%[1]s`](#%[1]s) | %s |\n", cmd.Name(), cmd.Short)
			for _, sub := range tree(cmd) {
				writeSection(&sections, sub)
			}
		}
	}
	return page.String() + sections.String()
}

func writeSection(w *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(w, "\n## %s\n\n`%s %s`", strings.TrimPrefix(cmd.CommandPath(), "plenum "), cmd.Parent().CommandPath(),
		cmd.Use)
	for _, alias := range cmd.Aliases {
		fmt.Fprintf(w, ", or `%s`", alias)
	}
	// Help indents its lists by two spaces, and Markdown wants four.
	text := strings.NewReplacer("\n  ", "\n    ", "*", `\*`, "<", `\<`).Replace(cmp.Or(cmd.Long, cmd.Short+"."))
	fmt.Fprintf(w, "\n\n%s\n", text)
	writeFlags(w, cmd)
	fmt.Fprintf(w, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
}

func writeFlags(w *strings.Builder, cmd *cobra.Command) {
	heading := "\n| Flag | Meaning |\n|---|---|\n"
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Name == "model" || f.Name == "output" && cmd.Flags().Lookup("format") != nil {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		switch f.DefValue {
		case "", "false", "0", "0s", "[]":
		default:
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(w, "%s| `%s` | %s |\n", heading, name, usage)
		heading = ""
	})
}
