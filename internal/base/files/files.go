// Package files is how Plenum writes, reads and removes the files that it keeps.
//
// A file is either durable or scratch. Every function here that changes a durable file is atomic, and returns only
// when the change is on the disk, so a power cut leaves the old file or the new one. A scratch file is replaced
// atomically too, but nothing waits for the disk. It survives the death of its writer, and after a power cut it may be
// old, empty, cut short or full of zeros. Its reader must be able to do without it.
//
// The linter forbids other ways to create or rename a file.
package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrDamaged means that a file could be read, but does not hold what was written to it. Reading it again will not help.
var ErrDamaged = errors.New("damaged")

// Damaged returns an error that has the text of err, and is also [ErrDamaged].
func Damaged(err error) error { return damagedError{err} }

type damagedError struct{ error }

func (e damagedError) Unwrap() []error { return []error{e.error, ErrDamaged} }

// RemoveAll is os.RemoveAll for trees in which a charm may have made read-only directories.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // if this fails, RemoveAll reports the cause
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Remove is os.Remove for a file that may be gone already.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
