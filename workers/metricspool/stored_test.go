package metricspool

import (
	"reflect"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/dev/golden"
)

func TestStoredFormats(t *testing.T) {
	golden.CheckStored(t, golden.Types{
		"spool.json": reflect.TypeFor[header](),
		"BATCH":      reflect.TypeFor[[]api.Metric](),
	})
}
