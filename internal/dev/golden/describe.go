package golden

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
)

// Describe returns a section of a golden file: a title, the JSON of the type's [Full] value with a line for each
// field, and the JSON of its [Sparse] value on one line.
func Describe(t testing.TB, title string, typ reflect.Type) []byte {
	t.Helper()
	full, err := json.MarshalIndent(Full(typ), "", "  ")
	if err != nil {
		t.Fatalf("cannot encode %s: %v", title, err)
	}
	sparse, err := json.Marshal(Sparse(typ))
	if err != nil {
		t.Fatalf("cannot encode %s: %v", title, err)
	}
	return fmt.Appendf(nil, "# %s\n%s\nwhen empty: %s\n\n", title, full, sparse)
}
