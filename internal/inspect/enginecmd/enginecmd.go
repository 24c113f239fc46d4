// Package enginecmd has the commands that inspect an engine. They use only an
// agent's socket and its files, so they work while the controller is down.
package enginecmd

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
)

// answerTimeout is how long an agent has to answer. A frozen agent accepts connections but never answers.
const answerTimeout = 10 * time.Second

// Target is an engine that can be reached.
type Target struct {
	Name   string // as the user writes it, such as machine-0 or app/0
	Socket string
	Engine string // the name of an engine in the agent's tree, or "" for the root

	// Process names the agent's process, such as the machine of a unit. It is empty for --socket and --from.
	Process string

	// Client, if set, reaches a socket that is on another host.
	Client *introspect.Client

	// Down says why the agent cannot be asked, if it is not running. Files then reads what it has left.
	Down  error
	Files func(context.Context) (fs.FS, error)
}

// Locator finds agents by name.
type Locator interface {
	Locate(ctx context.Context, agent string) (Target, error)

	// All returns every agent, running or not. If some cannot be reached, it returns the others
	// together with an error that names the missing ones.
	All(ctx context.Context) ([]Target, error)
}

// Extras are the features that only some binaries link. Each is offered if it is set.
type Extras struct {
	// UI serves the page until ctx ends, and prints its URL to out.
	UI func(ctx context.Context, page Page, out io.Writer) error
}

// New returns the engine command.
func New(locate Locator, extras Extras) *cobra.Command {
	f := &finder{Locator: locate}
	cmd := &cobra.Command{
		Use:   "engine",
		Short: "Inspect an agent's dependency engine, now or in the past",
		Long: `Inspect an agent's dependency engine. No controller is needed.

AGENT is controller, model, a machine such as machine-0, or a unit such as app/0.
With --socket instead of AGENT, these commands reach any program built on package agent.

With --at, they read the agent's flight recording, and the agent need not be running.
With --from instead of AGENT, they read an agent's directory or a bug report.`,
		Example: `  plenum engine why
  plenum engine graph app/0 --reduced
  plenum engine events --socket /run/mydaemon.sock
  plenum engine why machine-0 --at 03:12
  plenum engine graph --from report.zip`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&f.socket, "socket", "", "`path` of an agent's socket, in place of AGENT")
	cmd.PersistentFlags().StringVar(&f.engine, "engine", "", "`name` of a nested engine to inspect")
	cmd.PersistentFlags().StringVar(&f.from, "from", "",
		"`path` of an agent's directory or a bug report, in place of AGENT")
	cmd.AddCommand(f.withAt(reportCommand(f)), f.withAt(graphCommand(f)), f.withAt(whyCommand(f)),
		f.withAt(eventsCommand(f)), stacksCommand(f), bounceCommand(f), bugReportCommand(f))
	if extras.UI != nil {
		cmd.AddCommand(f.withAt(uiCommand(f, extras)))
	}
	return cmd
}

// enumFlag is a flag that takes one of a few words.
type enumFlag struct {
	value   string
	allowed []string
}

// formatFlag adds --format to cmd. The first format is the default.
func formatFlag(cmd *cobra.Command, formats ...string) *string {
	c := &enumFlag{value: formats[0], allowed: formats}
	cmd.Flags().Var(c, "format", "one of "+strings.Join(formats, ", "))
	return &c.value
}

func (c *enumFlag) String() string { return c.value }
func (c *enumFlag) Type() string   { return "format" }

func (c *enumFlag) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}
