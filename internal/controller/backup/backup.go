// Package backup reads and writes a controller's backup file: a zip archive, with a manifest that has the
// SHA-256 of every other entry. docs/operate/backup.md describes the format.
package backup

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// format is the version of the file that this build writes.
const format = 1

// The names of the archive's entries and directories.
const (
	manifestName = "backup.json"

	Records  = "records.jsonl" // the store, at one revision
	FilesDir = "files/"        // of the data directory
	BlobsDir = "blobs/"        // by SHA-256
	LogsDir  = "logs/"         // by the model's UUID
)

// VaultKey is the file with the key for secrets. It is the only one of Files that a controller may lack.
const VaultKey = "secrets.key"

// Files are the files in a controller's data directory that hold its identity and its keys.
var Files = []string{"agent.conf", "server.pem", "ca.key", VaultKey}

// Manifest describes a backup.
type Manifest struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	Version string    `json:"version"` // of the controller's plenumd

	Controller params.Bootstrapped `json:"controller"`
	Cloud      string              `json:"cloud"`
	Settings   map[string]string   `json:"settings,omitempty"` // as given to bootstrap

	SHA256 map[string]string `json:"sha256"` // by entry
}

// Writer writes a backup. The backup is not valid until Finish has returned.
type Writer struct {
	archive *zip.Writer
	created time.Time
	sums    map[string]string
}

// NewWriter begins a backup.
func NewWriter(w io.Writer) *Writer {
	return &Writer{
		archive: zip.NewWriter(w), created: time.Now().UTC().Truncate(time.Second), sums: map[string]string{},
	}
}

// Add adds an entry, with the content that write gives it.
func (w *Writer) Add(name string, write func(io.Writer) error) error {
	header := &zip.FileHeader{Name: name, Modified: w.created, Method: zip.Deflate}
	header.SetMode(0o600)
	if strings.HasPrefix(name, BlobsDir) {
		header.Method = zip.Store // blobs are large, and most are compressed already
	}
	entry, err := w.archive.CreateHeader(header)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := write(io.MultiWriter(entry, hash)); err != nil {
		return fmt.Errorf("cannot back up %s: %w", name, err)
	}
	w.sums[name] = hex.EncodeToString(hash.Sum(nil))
	return checkBlobName(name, w.sums[name])
}

// checkBlobName catches a blob that was damaged before it was copied, which the manifest's checksum cannot show.
func checkBlobName(entry, sum string) error {
	if name, isBlob := strings.CutPrefix(entry, BlobsDir); isBlob && name != sum {
		return fmt.Errorf("%s: the controller's copy did not match the SHA-256 that names it", entry)
	}
	return nil
}

// Finish writes the manifest, and closes the archive.
func (w *Writer) Finish(m Manifest) error {
	m.Format, m.Created, m.SHA256 = format, w.created, w.sums
	if err := w.Add(manifestName, func(entry io.Writer) error { return json.NewEncoder(entry).Encode(m) }); err != nil {
		return err
	}
	return w.archive.Close()
}
