package binaries_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/dev/damage"
	"github.com/plenum-agents/plenum/internal/host/binaries"
)

func TestCheckTellsADamagedProgram(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	damage.Each(t, func(t *testing.T, spoil func(string)) {
		path := filepath.Join(t.TempDir(), "program")
		if binaries.IsDamaged(path) {
			t.Error("a missing program counts as damaged")
		}
		if err := files.CopyProgram(self, path); err != nil {
			t.Fatal(err)
		}
		if err := binaries.Check(path); err != nil {
			t.Fatal(err)
		}
		spoil(path)
		if !binaries.IsDamaged(path) {
			t.Error("the damage was not found")
		}
	})
}
