package natural_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/natural"
)

func TestOrder(t *testing.T) {
	ordered := []string{
		"", "0", "9", "10", "007", "99999999999999999999", "100000000000000000000",
		"app", "app2", "app10", "app-db/0", "app/2", "app/10", "b/1", "machine-9", "machine-11",
	}
	byName := map[string]bool{}
	for i, a := range ordered {
		byName[a] = true
		for j, b := range ordered {
			if got, want := natural.Compare(a, b), cmp.Compare(i, j); got != want {
				t.Errorf("Compare(%q, %q) = %d, want %d", a, b, got, want)
			}
		}
	}
	if got := natural.Keys(byName); !slices.Equal(got, ordered) {
		t.Errorf("Keys returned %q", got)
	}
}
