package jujufiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// ErrJuju says that a real Juju owns the paths.
var ErrJuju = errors.New("the host has a Juju agent")

// Links are the links at Juju's fixed paths, for an agent that has its host to itself. The methods may be interrupted
// at any point, and must not run concurrently.
type Links struct {
	Root       string // "/", except in tests
	MachineDir string
}

func (l Links) jujuDir() string   { return filepath.Join(l.Root, "var/lib/juju") }
func (l Links) agentsDir() string { return filepath.Join(l.jujuDir(), "agents") }
func (l Links) toolsDir() string  { return filepath.Join(l.jujuDir(), "tools") }
func (l Links) execPath() string  { return filepath.Join(l.Root, "usr/bin", execName) }

// Update links juju-exec, the given machine's tools and the directory of each of its units, and deletes the links to
// units that are gone. If a real Juju has an agent on the host, Update removes all links instead, and returns ErrJuju.
func (l Links) Update(machine names.Tag) error {
	own, others, err := l.list()
	if err != nil {
		return err
	}
	for _, path := range others {
		if _, err := names.ParseTag(filepath.Base(path)); err == nil {
			return errors.Join(fmt.Errorf("%w, at %s", ErrJuju, path), l.Remove())
		}
	}
	wanted, err := l.wanted(machine)
	if err != nil {
		return err
	}
	for _, path := range own {
		if wanted[path] == "" {
			err = errors.Join(err, files.Remove(path))
		}
	}
	err = errors.Join(err, l.makeDir(l.jujuDir()), l.makeDir(l.agentsDir()), l.makeDir(l.toolsDir()))
	for path, target := range wanted {
		err = errors.Join(err, l.link(target, path))
	}
	return err
}

// wanted returns the target of each link that there should be.
func (l Links) wanted(machine names.Tag) (map[string]string, error) {
	targets := map[string]string{
		l.execPath(): filepath.Join(Programs(l.MachineDir), execName),
		filepath.Join(l.toolsDir(), machine.String()): Programs(l.MachineDir),
	}
	units, err := listDir(filepath.Join(l.MachineDir, "units"))
	for _, dir := range units {
		if _, err := names.ParseUnitTag(filepath.Base(dir)); err == nil {
			targets[filepath.Join(l.agentsDir(), filepath.Base(dir))] = dir
		}
	}
	return targets, err
}

// Remove deletes the links, and those directories that Update has made and that have nothing else in them.
func (l Links) Remove() error {
	own, _, err := l.list()
	if l.owns(l.execPath()) {
		own = append(own, l.execPath())
	}
	for _, path := range own {
		err = errors.Join(err, files.Remove(path))
	}
	for _, dir := range []string{l.agentsDir(), l.toolsDir(), l.jujuDir()} {
		if _, err := os.Stat(l.madeMark(dir)); err == nil && syscall.Rmdir(dir) == nil {
			_ = files.Remove(l.madeMark(dir)) // a stale mark could only cost an empty directory
		}
	}
	return err
}

// list returns what is in Juju's directories for agents and tools.
func (l Links) list() (own, others []string, err error) {
	agents, agentsErr := listDir(l.agentsDir())
	tools, toolsErr := listDir(l.toolsDir())
	for _, path := range append(agents, tools...) {
		if l.owns(path) {
			own = append(own, path)
		} else {
			others = append(others, path)
		}
	}
	return own, others, errors.Join(agentsErr, toolsErr)
}

func listDir(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths, err
}

func (l Links) owns(path string) bool {
	target, _ := os.Readlink(path) // empty for anything but a link
	return strings.HasPrefix(target, l.MachineDir+"/")
}

func (l Links) link(target, path string) error {
	switch _, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return files.Symlink(target, path)
	case err == nil && !l.owns(path):
		return fmt.Errorf("%s exists, and does not belong to Plenum", path)
	default:
		return err
	}
}

// madeMark returns the path of the empty file which says that Plenum has made a directory.
func (l Links) madeMark(dir string) string {
	return filepath.Join(Programs(l.MachineDir), ".made-"+filepath.Base(dir))
}

func (l Links) makeDir(dir string) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := files.WritePrivate(l.madeMark(dir), nil); err != nil {
		return err
	}
	return files.MkdirAll(dir, 0o755)
}
