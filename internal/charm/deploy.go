package charm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// The files that Deploy writes itself, and so never takes from a charm.
const (
	revisionFile = "revision"
	// listFile names what came from the archive, one entry a line and in order.
	// Directories end in a slash.
	listFile    = ".plenum-files"
	newListFile = listFile + ".new"
)

func isDeployFile(name string) bool {
	return name == revisionFile || name == listFile || name == newListFile
}

// Deploy unpacks a charm archive into dir, which it creates if need be. It
// removes what only the previous archive had, and keeps the files that the charm
// made itself. After a crash at any point, a call with this archive or another
// one gives the same result as if there had been none.
func Deploy(archivePath, dir string, revision int) error {
	if err := deploy(archivePath, dir, revision); err != nil {
		return fmt.Errorf("cannot unpack charm into %q: %w", dir, err)
	}
	return nil
}

func deploy(archivePath, dir string, revision int) error {
	f, err := os.Open(archivePath)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	t, err := archiveTree(f, info.Size())
	if err != nil {
		return err
	}
	t[revisionFile] = textEntry(modeFile, fmt.Sprintln(revision))
	if err := os.MkdirAll(dir, modeDir.Perm()); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	// In this order, the list on disk always covers every file that came from
	// an archive.
	if err := removeStale(root, t); err != nil {
		return err
	}
	if err := writeList(root, t); err != nil {
		return err
	}
	for _, name := range t.names() {
		if err := unpack(root, name, t[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func writeList(root *os.Root, t tree) error {
	var list []byte
	for _, name := range t.names() {
		if t[name].mode == modeDir {
			name += "/"
		}
		list = append(list, name+"\n"...)
	}
	if err := root.WriteFile(newListFile, list, modeFile); err != nil {
		return err
	}
	return root.Rename(newListFile, listFile)
}

// removeStale removes the listed entries that t does not have.
func removeStale(root *os.Root, t tree) error {
	list, err := root.ReadFile(listFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var stale []string
	dirs := map[string]bool{".": true}
	for line := range strings.Lines(string(list)) {
		line, whole := strings.CutSuffix(line, "\n")
		if !whole || strings.Contains(line, "\x00") {
			continue // a power cut has torn the list, and part of a name may be the name of the charm's own file
		}
		name, wasDir := strings.CutSuffix(line, "/")
		// If the charm has replaced a directory with something else, that entry and everything below
		// it belong to the charm.
		if !dirs[path.Dir(name)] || wasDir && !isDir(root, name) {
			continue
		}
		if wasDir {
			dirs[name] = true
		}
		if e, kept := t[name]; !kept || wasDir != (e.mode == modeDir) {
			stale = append(stale, name)
		}
	}
	// Python treats a source file as unchanged if its size and its time to the second are the
	// same, so after a quick refresh it could run stale bytecode.
	for dir := range dirs {
		if cache := path.Join(dir, "__pycache__"); isDir(root, cache) {
			if err := root.RemoveAll(cache); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Backward(stale) {
		err := root.Remove(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTEMPTY) {
			return err
		}
	}
	return nil
}

// unpack creates one entry. An existing file is removed and never overwritten, because it
// may be a link or a running program.
func unpack(root *os.Root, name string, e entry) error {
	err := create(root, name, e)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if e.mode == modeDir && isDir(root, name) {
		return nil
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	return create(root, name, e)
}

func create(root *os.Root, name string, e entry) error {
	switch e.mode {
	case modeDir:
		return root.Mkdir(name, e.mode.Perm())
	case modeLink:
		return root.Symlink(e.target, name)
	case modeExecutable:
		// A process forked now, for another unit, would hold the file open for
		// writing until its exec, and running the file would fail with ETXTBSY.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.mode)
	if err != nil {
		return err
	}
	return errors.Join(e.copyTo(f), f.Close())
}

func isDir(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.IsDir()
}
