package graph_test

import (
	"context"
	"log"
	"os"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/graph"
	"github.com/plenum-agents/plenum/flags"
)

func ExampleWrite() {
	address, leader := engine.Key[string]("address"), engine.Key[flags.Value]("leader")
	serve := func(ctx context.Context, _ string) error { <-ctx.Done(); return nil }
	declared := engine.Describe("web", dependency.Manifolds{
		address.Name(): engine.Value(address, "localhost:8080"),
		leader.Name():  engine.Value(leader, true),
		"server":       engine.Housing{Flags: []string{leader.Name()}}.Decorate(engine.Run(address.Need, serve)),
	})
	if err := graph.Write(os.Stdout, declared, graph.Text, graph.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// engine web: 3 manifolds
	//
	// MANIFOLD  DETAILS
	// address
	// leader
	// server    needs address
	//           only if leader
}
