package golden

import (
	"encoding/json"
	"reflect"
	"testing"
)

// Types holds the types that a package stores as JSON, by the name of their file or kind.
type Types map[string]reflect.Type

// CheckStored compares the [Full] and [Sparse] samples of each type with testdata/stored.json.
func CheckStored(t testing.TB, types Types) {
	t.Helper()
	samples := map[string]map[string]any{}
	for name, typ := range types {
		samples[name] = map[string]any{"full": Full(typ), "sparse": Sparse(typ)}
	}
	text, err := json.MarshalIndent(samples, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	Check(t, "testdata/stored.json", append(text, '\n'))
}
