package enginecmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/explain"
)

func whyCommand(f *finder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [AGENT [MANIFOLD]]",
		Short: "Explain why workers are not running",
		Long: `Explain why MANIFOLD is not running, down to the root cause.

Without MANIFOLD, list the agent's root causes. Without AGENT, list the root causes
of all agents, and fail if any agent does not answer.`,
		Example: `  plenum engine why
  plenum engine why machine-0
  plenum engine why app/0 uniter
  plenum engine why --at 03:12`,
	}
	format := formatFlag(cmd, "text", "json")
	f.command(cmd, func(ctx context.Context, out io.Writer, s subject) error {
		snap, err := s.snapshot(ctx)
		if err != nil {
			return err
		}
		if s.manifold == "" {
			return writeCauses(out, snap.RootCauses(), *format)
		}
		why := snap.Why(s.manifold)
		if *format == "json" {
			return writeJSON(out, why)
		}
		_, err = io.WriteString(out, explain.Chain(why))
		return err
	})

	runForAgent := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 || f.socket != "" || f.from != "" || f.engine != "" {
			return runForAgent(cmd, args)
		}
		causes, err := f.allCauses(cmd.Context())
		if err != nil && len(causes) == 0 && *format == "text" {
			return err // an empty list would claim that all is well
		}
		return errors.Join(writeCauses(cmd.OutOrStdout(), causes, *format), err)
	}
	return cmd
}

// allCauses returns the root causes of the agents that answer, and an error for the rest.
func (f *finder) allCauses(ctx context.Context) ([]engine.RootCause, error) {
	targets, unreachable := f.All(ctx)
	if len(targets) == 0 {
		return nil, cmp.Or(unreachable, errors.New("there are no agents"))
	}
	snaps, errs := make([]engine.Snapshot, len(targets)), make([]error, len(targets))
	var calls sync.WaitGroup
	for i, target := range targets {
		calls.Go(func() { snaps[i], errs[i] = f.snapshotOf(ctx, target) })
	}
	calls.Wait()

	// As one tree, agents that wait for the same thing make one cause.
	all := engine.Status{State: engine.Started}
	for i, target := range targets {
		if errs[i] == nil {
			snaps[i].Name = target.Name // which the user can give to the next command
			all.Engines = append(all.Engines, snaps[i])
		}
	}
	tree := engine.Snapshot{Manifolds: map[string]engine.Status{"agents": all}}
	return tree.RootCauses(), errors.Join(unreachable, errors.Join(errs...))
}

// snapshotOf reads a recording only for --at, since an agent that is down has no causes now.
func (f *finder) snapshotOf(ctx context.Context, target Target) (engine.Snapshot, error) {
	if target.Down != nil && f.at.IsZero() {
		return engine.Snapshot{}, target.Down
	}
	s, err := f.subjectOf(ctx, target)
	if err != nil {
		return engine.Snapshot{}, err
	}
	return s.snapshot(ctx)
}

func writeCauses(out io.Writer, causes []engine.RootCause, format string) error {
	if format == "json" {
		return writeJSON(out, append([]engine.RootCause{}, causes...)) // [] and not null
	}
	_, err := io.WriteString(out, explain.RootCauses(causes))
	return err
}

func writeJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
