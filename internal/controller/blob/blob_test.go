package blob_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/plenum-agents/plenum/internal/controller/blob"
)

const sumOfABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func open(t *testing.T, dir string) *blob.Store {
	s, err := blob.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func accept(io.ReaderAt, int64) error { return nil }

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the store has %q, %v; want %q", got, err, want)
	}
}

func TestBlobIsKeptOnceUnderItsSum(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		sum, err := open(t, dir).Put(strings.NewReader("abc"), func(r io.ReaderAt, size int64) error {
			return iotest.TestReader(io.NewSectionReader(r, 0, size), []byte("abc"))
		})
		if sum != sumOfABC || err != nil {
			t.Fatalf("Put returned %s, %v", sum, err)
		}
	}
	wantFiles(t, dir, sumOfABC)
	file, err := open(t, dir).Get(sumOfABC)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := iotest.TestReader(file, []byte("abc")); err != nil {
		t.Error(err)
	}
}

func TestFailedUploadLeavesNothing(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("no good")
	s := open(t, dir)
	_, refused := s.Put(strings.NewReader("abc"), func(io.ReaderAt, int64) error { return failure })
	_, cutShort := s.Put(io.MultiReader(strings.NewReader("abc"), iotest.ErrReader(failure)), accept)
	if !errors.Is(refused, failure) || !errors.Is(cutShort, failure) {
		t.Errorf("Put returned %v and %v", refused, cutShort)
	}
	wantFiles(t, dir)

	if err := os.WriteFile(filepath.Join(dir, "incoming", "left-by-a-crash"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	open(t, dir)
	wantFiles(t, dir)
}

func TestOnlyASumNamesABlob(t *testing.T) {
	dir := t.TempDir()
	s := open(t, filepath.Join(dir, "blobs"))
	if err := os.WriteFile(filepath.Join(dir, "neighbour"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{sumOfABC, "", "incoming", "../neighbour"} {
		if _, err := s.Get(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Get(%q) returned %v", name, err)
		}
	}
}
