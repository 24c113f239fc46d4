// Package golden pins the JSON form of Go types, so that a test fails when that form changes.
// [Full] and [Sparse] make sample values of a type, and [Check] compares text with a checked-in file.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update-golden", false, "rewrite the golden files")

// Check fails the test unless the file at path holds exactly got. With -update-golden it writes the file first.
func Check(t testing.TB, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Errorf("cannot read the golden file (to create it, run this test with -update-golden): %v", err)
		return
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s differs (-file +now). A line that goes or changes breaks released programs. "+
			"To accept an addition, run this test with -update-golden.\n%s", path, diff)
	}
}
