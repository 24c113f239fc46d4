package local_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/provider/local"
)

func TestConforms(t *testing.T) {
	providertest.Suite{Provider: local.Provider{}, Settings: map[string]string{"local-dir": t.TempDir()}}.Run(t)
}
