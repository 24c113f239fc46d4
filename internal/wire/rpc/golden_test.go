package rpc

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/golden"
)

// TestGoldenEnvelope pins what is common to all methods. Package facade pins the methods themselves.
func TestGoldenEnvelope(t *testing.T) {
	content := slices.Concat(
		golden.Describe(t, "request", reflect.TypeFor[request]()),
		golden.Describe(t, "reply", reflect.TypeFor[reply]()),
	)
	content = fmt.Appendf(content, "# cancellation\n%v, version %d\n\n# error codes\n", cancelCall, cancelCall.Version)
	for _, code := range []Code{
		NotFound, AlreadyExists, NotValid, NotSupported, NotImplemented, NotProvisioned, Unauthorized, BadRequest,
		TryAgain, Dead, ModelNotFound, HasStorage, Frozen, NotLeader, LeaseLost, Redirected,
	} {
		content = fmt.Appendln(content, code)
	}
	golden.Check(t, "testdata/envelope.golden", content)
}
