package supervisor

import (
	"reflect"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/golden"
	"github.com/plenum-agents/plenum/internal/host/process"
)

func TestStoredFormats(t *testing.T) {
	golden.CheckStored(t, golden.Types{
		"identity": reflect.TypeFor[process.ID](),
		"trial":    reflect.TypeFor[Trial](),
	})
}
