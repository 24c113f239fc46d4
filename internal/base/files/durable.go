package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteBytes is [Write] for content that is in memory.
func WriteBytes(path string, data []byte, mode fs.FileMode) error {
	return Write(path, mode, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// WritePrivate is [WriteBytes] for a file that only its owner can read.
func WritePrivate(path string, data []byte) error { return WriteBytes(path, data, 0o600) }

// CopyProgram copies an executable durably.
func CopyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return Write(to, 0o755, func(file *os.File) error {
		_, err := io.Copy(file, source)
		return err
	})
}

// Rename moves a finished file or directory into place durably, with everything in it.
func Rename(from, to string) error {
	if err := SyncTree(from); err != nil {
		return err
	}
	return Move(from, to)
}

// Move is [Rename] for a file or directory whose content is durable already, or is about to be deleted.
func Move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// Link makes a hard link durably. It fails if to exists.
func Link(from, to string) error {
	if err := sync(from); err != nil {
		return err
	}
	if err := os.Link(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// ScratchLink is [Link] without the wait for the disk. On Linux it does not follow a symbolic link at from.
func ScratchLink(from, to string) error { return os.Link(from, to) }

// Symlink makes path a symbolic link to target durably, in place of any file that is there.
func Symlink(target, path string) error {
	if err := ScratchSymlink(target, path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// MkdirAll is a durable os.MkdirAll. A durable file is lost with its directory, unless that is durable too.
func MkdirAll(path string, mode fs.FileMode) error {
	var missing []string
	for dir := filepath.Clean(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	for _, dir := range missing {
		if err := SyncDir(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	return nil
}

// SyncDir makes the changes to a directory's entries durable.
func SyncDir(path string) error { return sync(path) }

// SyncTree makes durable a file, or a directory and everything in it, that another program has written. It does not
// follow symbolic links.
func SyncTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || (!entry.IsDir() && !entry.Type().IsRegular()) {
			return err
		}
		return sync(path)
	})
}

func sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
