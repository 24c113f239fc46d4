package main

import (
	"testing"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/manifolds/unit"
)

func TestGraph(t *testing.T) {
	if err := engine.Check(unitGraph(unit.ManifoldsConfig{})); err != nil {
		t.Error(err)
	}
}
