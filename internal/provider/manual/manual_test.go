package manual_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/provider/manual"
)

func TestConformance(t *testing.T) { providertest.Suite{Provider: manual.Provider{}}.Run(t) }
