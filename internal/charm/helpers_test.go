package charm_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/charm"
)

const minimalMeta = "name: demo\n"

// files describes a directory. A name that ends in "/" is a directory and one
// that ends in "*" is executable; content that starts with "-> " is a link.
type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func (f files) writeTo(t testing.TB, dir string) {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(dir, strings.TrimSuffix(name, "*"))
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case isLink:
			must(t, os.Symlink(target, path))
		case strings.HasSuffix(name, "/"):
			must(t, os.MkdirAll(path, 0o755))
		case strings.HasSuffix(name, "*"):
			must(t, os.WriteFile(path, []byte(content), 0o700))
		default:
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
}

func (f files) dir(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my charm é")
	f.writeTo(t, dir)
	return dir
}

func (f files) read(t testing.TB) (*charm.Charm, error) {
	t.Helper()
	var archive bytes.Buffer
	c, err := charm.Pack(t.Context(), f.dir(t), &archive)
	if err != nil {
		equal(t, archive.Len(), 0)
		return nil, err
	}
	uploaded, err := readArchive(archive.Bytes())
	must(t, err)
	equal(t, uploaded, c)
	return c, nil
}

// pack returns the path of an archive of f.
func (f files) pack(t testing.TB) string {
	t.Helper()
	return saveArchive(t, packBytes(t, f.dir(t)))
}

// deployed returns what a unit gets of f.
func (f files) deployed(t testing.TB) files {
	t.Helper()
	dir := t.TempDir()
	must(t, charm.Deploy(f.pack(t), dir, 0))
	return list(t, dir)
}

func packBytes(t testing.TB, path string) []byte {
	t.Helper()
	var archive bytes.Buffer
	_, err := charm.Pack(t.Context(), path, &archive)
	must(t, err)
	return archive.Bytes()
}

func saveArchive(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "demo.charm")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func readArchive(data []byte) (*charm.Charm, error) {
	return charm.ReadArchive(bytes.NewReader(data), int64(len(data)))
}

// list describes dir, without Deploy's list and with only the empty directories.
func list(t testing.TB, dir string) files {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." || name == ".plenum-files" {
			return err
		}
		delete(found, filepath.Dir(name)+"/")
		path := filepath.Join(dir, name)
		if d.IsDir() {
			found[name+"/"] = ""
			return nil
		}
		if target, err := os.Readlink(path); err == nil {
			found[name] = "-> " + target
			return nil
		}
		info, err := d.Info()
		must(t, err)
		if info.Mode()&0o100 != 0 {
			name += "*"
		}
		content, err := os.ReadFile(path)
		found[name] = string(content)
		return err
	}))
	return found
}

// zipOf makes an archive of alternating names and contents, as in [files].
func zipOf(t testing.TB, pairs ...string) []byte {
	t.Helper()
	var buf bytes.Buffer
	archive := zip.NewWriter(&buf)
	for i := 0; i < len(pairs); i += 2 {
		header := &zip.FileHeader{Name: pairs[i]}
		content, isLink := strings.CutPrefix(pairs[i+1], "-> ")
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		w, err := archive.CreateHeader(header)
		must(t, err)
		_, err = w.Write([]byte(content))
		must(t, err)
	}
	must(t, archive.Close())
	return buf.Bytes()
}
