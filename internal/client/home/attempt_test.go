package home_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/client/home"
)

func TestOnlyAnInterruptedAttemptIsContinued(t *testing.T) {
	h := home.Home(t.TempDir())
	begin := func(model, command string, wantResumed bool) *home.Attempt {
		t.Helper()
		a := h.BeginAttempt("c", model, []string{command})
		if a.Resumed != wantResumed {
			t.Fatalf("%s on %s has Resumed %v", command, model, a.Resumed)
		}
		must(t, a.Save())
		return a
	}
	first := begin("m", "add-unit", false)
	must(t, begin("m", "add-unit", false).End(true)) // the first is still running
	must(t, first.End(false))
	must(t, begin("m", "add-machine", false).End(true))
	must(t, begin("other", "add-unit", false).End(true))
	second := begin("m", "add-unit", true)
	if second.Token != first.Token {
		t.Fatal("the token has changed")
	}
	must(t, second.End(false))

	removal := begin("m", "remove-unit", false)
	must(t, removal.ForgetOthers())
	must(t, removal.End(true))
	must(t, begin("m", "add-unit", false).End(false))

	files, err := filepath.Glob(filepath.Join(string(h), "pending", "c", "*"))
	must(t, err)
	must(t, os.Chtimes(files[0], time.Time{}, time.Now().Add(-2*home.AttemptLifetime)))
	must(t, begin("m", "add-unit", false).End(true))
	if left, _ := os.ReadDir(string(h)); len(left) > 0 {
		t.Errorf("the home still has %v", left)
	}
}
