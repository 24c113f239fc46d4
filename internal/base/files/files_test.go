package files_test

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/dev/damage"
)

type record struct{ Name string }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	path, full := filepath.Join(dir, "file"), errors.New("the disk is full")
	must(t, files.MkdirAll(dir, 0o700))
	must(t, files.WritePrivate(path, []byte("old")))
	err := files.Write(path, 0o600, func(file *os.File) error {
		_, err := file.WriteString("half")
		return errors.Join(err, full)
	})
	text, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(dir); !errors.Is(err, full) || string(text) != "old" || len(entries) != 1 {
		t.Errorf("got %v, the text %q and the files %v", err, text, entries)
	}
}

func TestDamageIsAnErrorOnlyInADurableFile(t *testing.T) {
	damage.Each(t, func(t *testing.T, spoil func(string)) {
		path := filepath.Join(t.TempDir(), "record.json")
		must(t, files.WriteScratch(path, record{Name: "value"}))
		spoil(path)
		if _, found, err := files.ReadJSON[record](path); found || !errors.Is(err, files.ErrDamaged) {
			t.Errorf("ReadJSON gives %v, %v", found, err)
		}
		var log strings.Builder
		_, found, err := files.ReadScratch[record](path, slog.New(slog.NewTextHandler(&log, nil)))
		if found || err != nil || !strings.Contains(log.String(), "record.json is damaged") {
			t.Errorf("ReadScratch gives %v, %v, and logs %q", found, err, &log)
		}
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the damaged file is still there (%v)", err)
		}
	})
}

func TestScratchFileOfAnotherShapeIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.json")
	must(t, files.WriteScratch(path, []int{1}))
	if _, _, err := files.ReadScratch[record](path, slog.Default()); err == nil {
		t.Error("the file was accepted")
	}
	_, err := os.Stat(path)
	must(t, err)
}
