package cli

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/fuzztest"
)

// FuzzPlacement checks that --to takes only the numbers of machines, and names what it refuses.
func FuzzPlacement(f *testing.F) {
	fuzztest.Seed(f, 300, "0", "10,2", "lxd:0", "0/lxd/1")
	f.Fuzz(func(t *testing.T, text string) {
		to := strings.Split(text, ",")
		placement, err := (&unitFlags{count: len(to), to: to}).placement()
		if err != nil && !strings.HasPrefix(err.Error(), `cannot place a unit on "`) {
			t.Errorf("got %v", err)
		}
		for i, p := range placement {
			if p.Directive != to[i] || p.Directive == "" || strings.Trim(p.Directive, "0123456789") != "" {
				t.Errorf("it took %+v", p)
			}
		}
	})
}
