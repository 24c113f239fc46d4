package backup

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

var blobEntry = fmt.Sprintf("%s%x", BlobsDir, sha256.Sum256([]byte("blob")))

func text(content string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
}

// sample returns a backup in which the blob has the content "blob", and each other entry has its own name.
func sample(t *testing.T, beforeFinish func(*Writer)) []byte {
	var file bytes.Buffer
	w := NewWriter(&file)
	for _, name := range []string{Records, "files/agent.conf", "files/server.pem", "files/ca.key", blobEntry} {
		if err := w.Add(name, text(strings.Replace(name, blobEntry, "blob", 1))); err != nil {
			t.Fatal(err)
		}
	}
	beforeFinish(w)
	if err := w.Finish(Manifest{Controller: params.Bootstrapped{UUID: "u", Addresses: []string{"a:1"}}}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// load returns all that Open and Read give of a file.
func load(t *testing.T, dir string, data []byte) (m Manifest, content string, err error) {
	path := filepath.Join(dir, "b.zip")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	a, err := Open(path)
	if err != nil {
		return m, "", err
	}
	defer a.Close()
	var all strings.Builder
	for _, name := range a.Under("") {
		if err := a.Read(name, func(r io.Reader) error { _, err := io.Copy(&all, r); return err }); err != nil {
			t.Fatalf("it was opened, and then: %v", err)
		}
	}
	return a.Manifest, all.String(), nil
}

func TestNoDamageGoesUnnoticed(t *testing.T) {
	whole, dir := sample(t, func(*Writer) {}), t.TempDir()
	manifest, content, err := load(t, dir, whole)
	if err != nil || !strings.HasPrefix(content, "blobfiles/agent.conf") {
		t.Fatalf("got %q, %v", content, err)
	}
	for i := 0; i < len(whole); i += 3 {
		if _, _, err := load(t, dir, whole[:i]); !strings.Contains(fmt.Sprint(err), "cut short") {
			t.Errorf("its first %d bytes gave %v", i, err)
		}
		// Some bytes of a zip archive, such as the times, mean nothing to a backup.
		changed := slices.Clone(whole)
		changed[i] ^= 1 << (i % 8)
		if m, c, err := load(t, dir, changed); err == nil && (c != content || !reflect.DeepEqual(m, manifest)) {
			t.Errorf("a change to byte %d gave %q and %+v", i, c, m)
		}
	}
}

func TestRefusals(t *testing.T) {
	var newer bytes.Buffer
	w := NewWriter(&newer)
	_ = w.Add(manifestName, func(w io.Writer) error {
		_, err := io.WriteString(w, `{"sha256": [], "format": 2}`)
		return err
	})
	_ = w.archive.Close()
	for want, data := range map[string][]byte{
		"has format 2, and this build reads up to 1": newer.Bytes(),
		blobEntry + ": it does not match its SHA-256": sample(t, func(w *Writer) {
			w.sums[blobEntry] = w.sums[Records]
		}),
		"blobs/d: the controller's copy did not match": sample(t, func(w *Writer) {
			if w.Add("blobs/d", text("damaged")) == nil { // an older controller wrote it anyway
				t.Error("a damaged blob was accepted for a backup")
			}
		}),
		"open blobs/c: file does not exist": sample(t, func(w *Writer) { w.sums["blobs/c"] = "" }),
		"open ../c: invalid argument":       sample(t, func(w *Writer) { w.sums["../c"] = "" }),
		"files/ca.key: it does not match":   sample(t, func(w *Writer) { delete(w.sums, "files/ca.key") }),
	} {
		if _, _, err := load(t, t.TempDir(), data); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
