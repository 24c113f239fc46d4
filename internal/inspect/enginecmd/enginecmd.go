// Package enginecmd has the commands that inspect a running engine. They talk
// only to an agent's socket, so they work while the controller is down.
package enginecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/explain"
)

// answerTimeout is how long an agent has to answer. A frozen agent accepts connections but never answers.
const answerTimeout = 10 * time.Second

// Target is an engine that can be reached.
type Target struct {
	Name   string // as the user writes it, such as machine-0 or app/0
	Socket string
	Engine string // the name of an engine in the agent's tree, or "" for the root

	// Client, if set, reaches a socket that is on another host.
	Client *introspect.Client
}

// Locator finds agents by name.
type Locator interface {
	Locate(ctx context.Context, agent string) (Target, error)

	// All returns every agent. If some are down, it may return the others together with an error
	// that names the missing ones.
	All(ctx context.Context) ([]Target, error)
}

// Extras are the features that only some binaries link. Each is offered if it is set.
type Extras struct {
	// UI serves the live page on the address listen until ctx ends, and prints its URL to out.
	UI func(ctx context.Context, target Target, listen string, out io.Writer) error
}

// New returns the engine command.
func New(locate Locator, extras Extras) *cobra.Command {
	f := &finder{Locator: locate}
	cmd := &cobra.Command{
		Use:   "engine",
		Short: "Inspect a running agent's dependency engine",
		Long: `Inspect a running agent's dependency engine. No controller is needed.

AGENT is controller, model, a machine such as machine-0, or a unit such as app/0.
With --socket instead of AGENT, these commands reach any program built on package agent.`,
		Example: `  plenum engine why
  plenum engine graph app/0 --reduced
  plenum engine events --socket /run/mydaemon.sock`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&f.socket, "socket", "", "`path` of an agent's socket, in place of AGENT")
	cmd.PersistentFlags().StringVar(&f.engine, "engine", "", "`name` of a nested engine to inspect")
	cmd.AddCommand(reportCommand(f), graphCommand(f), whyCommand(f),
		eventsCommand(f), stacksCommand(f), bounceCommand(f))
	if extras.UI != nil {
		cmd.AddCommand(uiCommand(f, extras))
	}
	return cmd
}

// finder turns the arguments and flags that all subcommands share into a subject.
type finder struct {
	Locator
	socket, engine string
}

// subject is what a command is about: an engine, and perhaps one of its manifolds.
type subject struct {
	Target
	manifold string
	client   *introspect.Client
}

func subjectOf(target Target) subject {
	return subject{Target: target, client: cmp.Or(target.Client, introspect.NewClient(target.Socket))}
}

func (f *finder) find(ctx context.Context, args []string) (subject, error) {
	target := Target{Name: f.socket, Socket: f.socket}
	switch {
	case f.socket != "" && len(args) > 1:
		return subject{}, fmt.Errorf("cannot use both --socket and the agent %q", args[0])
	case f.socket != "":
	case len(args) == 0:
		return subject{}, errors.New("name an agent, or give --socket")
	default:
		var err error
		if target, err = f.Locate(ctx, args[0]); err != nil {
			return subject{}, err
		}
		args = args[1:]
	}
	target.Engine = cmp.Or(f.engine, target.Engine)
	s := subjectOf(target)
	if len(args) > 0 {
		s.manifold = args[0]
	}
	return s, nil
}

// command has cmd take AGENT [MANIFOLD], and call run with that subject.
func (f *finder) command(cmd *cobra.Command, run func(context.Context, io.Writer, subject) error) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(2)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := f.find(cmd.Context(), args)
		if err != nil {
			return err
		}
		return run(cmd.Context(), cmd.OutOrStdout(), s)
	}
	return cmd
}

// withTimeout makes a call to the agent with a time limit, and names the agent in its error.
func (s subject) withTimeout(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("no answer within %v", answerTimeout))
	defer cancel()
	if err := call(ctx); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return nil
}

// snapshot returns the engine's state, and checks that it has the manifold.
func (s subject) snapshot(ctx context.Context) (snap engine.Snapshot, err error) {
	err = s.withTimeout(ctx, func(ctx context.Context) error {
		if snap, err = s.client.Snapshot(ctx, s.Engine); err != nil || s.manifold == "" {
			return err
		}
		return explain.CheckManifold(snap, s.manifold)
	})
	return snap, err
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
