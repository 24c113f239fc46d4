package enginecmd

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/plenum-agents/plenum/engine"
)

func reportCommand(f *finder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report AGENT [MANIFOLD]",
		Short: "Print the engine's report, with those of its workers",
		Long: `Print the engine's report, with those of its workers.

The YAML has the keys and states of a Juju engine report. The JSON also has everything
else that the engine knows.`,
		Example: `  plenum engine report machine-0
  plenum engine report app/0 uniter --format json`,
	}
	format := formatFlag(cmd, "yaml", "json")
	return f.command(cmd, func(ctx context.Context, out io.Writer, s subject) error {
		snap, err := s.snapshot(ctx)
		if err != nil {
			return err
		}
		if s.manifold != "" {
			snap.Manifolds = map[string]engine.Status{s.manifold: snap.Manifolds[s.manifold]}
		}
		if *format == "json" {
			return writeJSON(out, snap)
		}
		data, err := yaml.Marshal(snap.Report())
		if err != nil {
			return fmt.Errorf("cannot write the report as YAML: %w", err)
		}
		_, err = out.Write(data)
		return err
	})
}

func stacksCommand(f *finder) *cobra.Command {
	return f.command(&cobra.Command{
		Use:     "stacks AGENT [MANIFOLD]",
		Short:   "Print one manifold's goroutines",
		Long:    "Print the goroutines that MANIFOLD has started, or all the goroutines of the agent's process.",
		Example: "  plenum engine stacks app/0 uniter",
	}, func(ctx context.Context, out io.Writer, s subject) error {
		var stacks string
		err := s.withTimeout(ctx, func(ctx context.Context) (err error) {
			stacks, err = s.client.Stacks(ctx, s.Engine, s.manifold)
			return err
		})
		if err != nil {
			return err
		}
		if stacks == "" {
			stacks = s.manifold + " has no goroutines.\n"
		}
		_, err = io.WriteString(out, stacks)
		return err
	})
}

func bounceCommand(f *finder) *cobra.Command {
	return f.command(&cobra.Command{
		Use:   "bounce AGENT MANIFOLD",
		Short: "Restart a manifold and its dependents",
		Long: `Restart a manifold and its dependents, without waiting for them.

A manifold that is backing off, or has failed permanently, is retried at once.`,
		Example: "  plenum engine bounce machine-0 api-caller",
	}, func(ctx context.Context, out io.Writer, s subject) error {
		if s.manifold == "" {
			return errors.New("name the manifold to bounce")
		}
		bounce := func(ctx context.Context) error { return s.client.Bounce(ctx, s.Engine, s.manifold) }
		if err := s.withTimeout(ctx, bounce); err != nil {
			return err
		}
		_, err := fmt.Fprintf(out, "Bounced %s.\n", s.manifold)
		return err
	})
}
