//go:build unix

package files

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write creates or replaces a file durably, with exactly the given mode. It calls fill to write the content to a
// temporary file beside path. If fill fails, nothing changes.
func Write(path string, mode fs.FileMode, fill func(*os.File) error) error {
	file, err := renameio.NewPendingFile(path,
		renameio.WithStaticPermissions(mode), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only matters after another error
	if err := fill(file.File); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// ScratchSymlink is [Symlink] without the wait for the disk.
func ScratchSymlink(target, path string) error { return renameio.Symlink(target, path) }
