//go:build unix

package files

import (
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WritePrivate replaces a file atomically and durably, with one that only its owner
// can read. renameio.WriteFile would keep the mode of the old one, however open.
func WritePrivate(path string, data []byte) error {
	file, err := renameio.NewPendingFile(path,
		renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only matters after another error
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the changes to a directory's entries durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
