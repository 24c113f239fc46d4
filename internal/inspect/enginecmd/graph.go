package enginecmd

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/juju/worker/v3/dependency"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/graph"
	"github.com/plenum-agents/plenum/internal/inspect/svg"
)

func graphCommand(f *finder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "graph AGENT [MANIFOLD]",
		Short: "Show the live graph",
		Long:  "Show the live graph, or only MANIFOLD and everything that it depends on.",
		Example: `  plenum engine graph machine-0
  plenum engine graph app/0 uniter --reduced
  plenum engine graph app/0 --format dot | dot -Tpng >unit.png`,
	}
	write := graphFlags(cmd)
	return f.command(cmd, func(ctx context.Context, out io.Writer, s subject) error {
		snap, err := s.snapshot(ctx)
		if err != nil {
			return err
		}
		if s.manifold != "" {
			snap = withDependencies(snap, s.manifold)
		}
		return write(out, snap)
	})
}

// NewGraph returns a command that shows one of the named graphs as it is declared.
func NewGraph(graphs map[string]func() dependency.Manifolds) *cobra.Command {
	names := slices.Sorted(maps.Keys(graphs))
	cmd := &cobra.Command{
		Use:   "graph " + strings.Join(names, "|"),
		Short: "Show a graph as it is declared, without running it",
		Example: `  plenumd graph unit --reduced
  plenumd graph machine --format mermaid`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
	}
	write := graphFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name a graph: %s", strings.Join(names, ", "))
		}
		manifolds, ok := graphs[args[0]]
		if !ok {
			return fmt.Errorf("no graph %q; there are: %s", args[0], strings.Join(names, ", "))
		}
		return write(cmd.OutOrStdout(), engine.Describe(args[0], manifolds()))
	}
	return cmd
}

// graphFlags adds the flags that say how to write a graph, and returns a function that writes a graph that way.
func graphFlags(cmd *cobra.Command) func(io.Writer, engine.Snapshot) error {
	format := formatFlag(cmd, string(graph.Text), string(graph.Dot), string(graph.Mermaid), string(graph.JSON), "svg")
	reduced := cmd.Flags().Bool("reduced", false, "omit the inputs that a manifold also has indirectly")
	return func(out io.Writer, snap engine.Snapshot) error {
		if *reduced {
			snap = graph.Reduce(snap)
		}
		if *format == "svg" {
			return svg.Write(out, snap)
		}
		return graph.Write(out, snap, graph.Format(*format), graph.Options{})
	}
}

// withDependencies returns the part of snap that has the named manifold and all that it depends on.
func withDependencies(snap engine.Snapshot, name string) engine.Snapshot {
	all := snap.Manifolds
	snap.Manifolds = map[string]engine.Status{}
	for todo := []string{name}; len(todo) > 0; todo = todo[1:] {
		m, installed := all[todo[0]]
		if _, seen := snap.Manifolds[todo[0]]; installed && !seen {
			snap.Manifolds[todo[0]] = m
			todo = append(todo, m.Inputs...)
		}
	}
	return snap
}
