package main

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/manifolds/unit"
)

func TestGraph(t *testing.T) {
	if err := engine.Check(unitGraph(unit.ManifoldsConfig{})); err != nil {
		t.Error(err)
	}
}

func TestNimbus(t *testing.T) {
	providertest.Suite{Provider: Nimbus{}, Settings: map[string]string{"nimbus-dir": t.TempDir()}}.Run(t)
}
