package enginecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/printable"
	"github.com/plenum-agents/plenum/internal/inspect/bugreport"
	"github.com/plenum-agents/plenum/internal/inspect/explain"
)

// finder turns the arguments and flags that all subcommands share into a subject.
type finder struct {
	Locator
	socket, from, engine string
	at                   timeFlag
}

// source is a running agent's socket, or a view of its past.
type source interface {
	Snapshot(ctx context.Context, engineName string) (engine.Snapshot, error)
	History(ctx context.Context, engineName string) ([]engine.Event, error)
	Events(ctx context.Context, engineName string) iter.Seq2[engine.Event, error]
	Stacks(ctx context.Context, engineName, manifold string) (string, error)
	Bounce(ctx context.Context, engineName, manifold string) error
}

// subject is what a command is about: an engine, and perhaps one of its manifolds.
type subject struct {
	Target
	manifold string
	client   source
	past     *bugreport.View // the same as client, unless that is a running agent
}

func (t Target) client() *introspect.Client { return cmp.Or(t.Client, introspect.NewClient(t.Socket)) }

func (t Target) running() bool { return t.Down == nil && t.Socket != "" }

// Recording returns files that have the agent's flight recording, whether it is running or not.
func (t Target) Recording(ctx context.Context) (fs.FS, error) {
	if !t.running() {
		return t.Files(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, filesTimeout, fmt.Errorf("no answer within %v", filesTimeout))
	defer cancel()
	archive, err := t.client().Recording(ctx)
	if err != nil {
		return nil, err
	}
	return bugreport.Unpack(archive)
}

func (f *finder) subjectOf(ctx context.Context, target Target) (subject, error) {
	if target.running() && f.at.IsZero() {
		return subject{Target: target, client: target.client()}, nil
	}
	files, err := target.Recording(ctx)
	var view *bugreport.View
	if err == nil {
		view, err = bugreport.At(files, f.at.Time)
	}
	if err != nil && target.Down != nil && f.at.IsZero() {
		return subject{}, target.Down // the user did not ask for the recording
	} else if err != nil {
		return subject{}, fmt.Errorf("%s: %w", target.Name, err)
	}
	return subject{Target: target, client: view, past: view}, nil
}

// target returns the agent that the flags or the first argument name, and the remaining arguments.
func (f *finder) target(ctx context.Context, args []string) (target Target, rest []string, err error) {
	switch {
	case f.socket != "" && f.from != "":
		return Target{}, nil, errors.New("cannot use both --socket and --from")
	case f.socket != "" && len(args) > 1:
		return Target{}, nil, fmt.Errorf("cannot use both --socket and the agent %q", args[0])
	case f.from != "" && len(args) > 1:
		return Target{}, nil, fmt.Errorf("cannot use both --from and the agent %q; use --engine", args[0])
	case f.socket != "":
		target = Target{Name: f.socket, Socket: f.socket}
	case f.from != "":
		target = Target{Name: f.from, Files: func(context.Context) (fs.FS, error) { return bugreport.Open(f.from) }}
	case len(args) == 0:
		return Target{}, nil, errors.New("name an agent, or give --socket or --from")
	default:
		if target, err = f.locate(ctx, args[0]); err != nil {
			return Target{}, nil, err
		}
		args = args[1:]
	}
	target.Engine = cmp.Or(f.engine, target.Engine)
	return target, args, nil
}

// locate also finds an engine that only a recording knows of, such as a unit of a machine that is down.
func (f *finder) locate(ctx context.Context, name string) (Target, error) {
	target, notFound := f.Locate(ctx, name)
	if notFound == nil {
		return target, nil
	}
	targets, _ := f.All(ctx) // notFound says what could not be asked
	for _, host := range targets {
		if host.running() && f.at.IsZero() {
			continue
		}
		if s, err := f.subjectOf(ctx, host); err == nil {
			if events, _ := s.past.History(ctx, name); len(events) > 0 {
				host.Name, host.Engine = name, name
				return host, nil
			}
		}
	}
	return Target{}, notFound
}

// command has cmd take AGENT [MANIFOLD], and call run with that subject. If the agent is down, the
// subject is its last recorded state, and the command still fails unless the user asked for the past.
func (f *finder) command(cmd *cobra.Command, run func(context.Context, io.Writer, subject) error) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(2)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, args, err := f.target(cmd.Context(), args)
		if err != nil {
			return err
		}
		s, err := f.subjectOf(cmd.Context(), target)
		if err != nil {
			return err
		}
		if len(args) > 0 {
			s.manifold = args[0]
		}
		if s.past != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), printable.Line(s.describePast()))
		}
		err = run(cmd.Context(), cmd.OutOrStdout(), s)
		if f.at.IsZero() {
			err = errors.Join(s.Down, err)
		}
		return err
	}
	return cmd
}

func (s subject) describePast() string {
	text := fmt.Sprintf("This is %s as recorded at %s", s.Name, s.past.Time().Local().Format(time.DateTime))
	if s.past.Caveat != "" {
		text += "; " + s.past.Caveat
	}
	return text + "."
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
