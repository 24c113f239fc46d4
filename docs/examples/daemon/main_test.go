package main

import (
	"testing"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
)

func TestGraph(t *testing.T) {
	if err := engine.Check(manifolds("settings.json", agent.Env{})); err != nil {
		t.Error(err)
	}
}
