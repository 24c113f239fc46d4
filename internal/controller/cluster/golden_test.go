package cluster

import (
	"reflect"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/golden"
)

// TestGoldenPeerMessages pins the only JSON that nodes send to each other's peer routes.
func TestGoldenPeerMessages(t *testing.T) {
	golden.Check(t, "testdata/peer.golden", golden.Describe(t, "POST /logs: request", reflect.TypeFor[logBatch]()))
}
