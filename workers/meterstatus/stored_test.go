package meterstatus

import (
	"reflect"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/golden"
)

func TestStoredFormats(t *testing.T) {
	golden.CheckStored(t, golden.Types{
		"meter-status.json": reflect.TypeFor[record](),
	})
}
