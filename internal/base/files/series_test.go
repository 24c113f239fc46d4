package files_test

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/files"
)

func TestSeriesGivesItsLastWholeVersion(t *testing.T) {
	type version struct{ N int }
	path := filepath.Join(t.TempDir(), "series")
	expect := func(after error, want int, wantWarning bool) {
		t.Helper()
		var log bytes.Buffer
		got, found, err := files.ReadSeries[version](path, slog.New(slog.NewTextHandler(&log, nil)))
		if err := errors.Join(after, err); err != nil {
			t.Fatal(err)
		}
		if got.N != want || found != (want != 0) || strings.Contains(log.String(), "damaged") != wantWarning {
			t.Errorf("got %v (found: %v) and the log %q, want %d", got, found, &log, want)
		}
	}
	expect(files.ClearSeries(path), 0, false)
	expect(files.WriteScratch(path, version{1}), 1, false)
	expect(files.AppendToSeries(path, version{2}), 2, false)
	expect(files.AppendToSeries(path, version{3}), 3, false)

	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	expect(os.Truncate(path, info.Size()-1), 2, true)
	expect(files.AppendToSeries(path, version{4}), 4, false)
	expect(files.ClearSeries(path), 0, false)
	expect(os.WriteFile(path, make([]byte, 20), 0o600), 0, true)

	if err := files.AppendToSeries(path, "another shape"); err != nil {
		t.Fatal(err)
	}
	if _, _, err := files.ReadSeries[version](path, slog.Default()); !errors.Is(err, files.ErrDamaged) {
		t.Errorf("a version of another shape gave %v", err)
	}
}
