package uniter

import (
	"reflect"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/golden"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

func TestStoredFormats(t *testing.T) {
	golden.CheckStored(t, golden.Types{
		"journal.json":   reflect.TypeFor[journal](),
		"unpacked.json":  reflect.TypeFor[unpacked](),
		"progress.state": reflect.TypeFor[plan.State](),
	})
}
