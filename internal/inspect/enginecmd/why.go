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
  plenum engine why app/0 uniter`,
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
		if len(args) > 0 || f.socket != "" || f.engine != "" {
			return runForAgent(cmd, args)
		}
		causes, err := allCauses(cmd.Context(), f)
		if err != nil && len(causes) == 0 && *format == "text" {
			return err // an empty list would claim that all is well
		}
		return errors.Join(writeCauses(cmd.OutOrStdout(), causes, *format), err)
	}
	return cmd
}

// allCauses returns the root causes of the agents that answer, and an error for the rest.
func allCauses(ctx context.Context, locate Locator) ([]engine.RootCause, error) {
	targets, down := locate.All(ctx)
	if len(targets) == 0 {
		return nil, cmp.Or(down, errors.New("there are no agents"))
	}
	snaps, errs := make([]engine.Snapshot, len(targets)), make([]error, len(targets))
	var calls sync.WaitGroup
	for i, target := range targets {
		calls.Go(func() { snaps[i], errs[i] = subjectOf(target).snapshot(ctx) })
	}
	calls.Wait()

	// A nested engine may be a target and also part of its host's tree. It is
	// listed once, by the name that the user can give to the next command.
	type place struct{ socket, engine string }
	names := map[place]string{}
	for i, target := range targets {
		names[place{target.Socket, snaps[i].Name}] = target.Name
	}
	var causes []engine.RootCause
	listed := map[place]bool{}
	for i, target := range targets {
		for _, cause := range snaps[i].RootCauses() {
			if at := (place{target.Socket, cause.Engine}); !listed[at] {
				cause.Engine = cmp.Or(names[at], cause.Engine)
				causes = append(causes, cause)
			}
		}
		for snap := range snaps[i].Tree() {
			listed[place{target.Socket, snap.Name}] = true
		}
	}
	return causes, errors.Join(down, errors.Join(errs...))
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
