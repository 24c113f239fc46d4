// Package storage keeps the directories that are a unit's storage.
//
// Every instance has an entry storage/NAME/N in its unit's directory. The entry is either the instance's directory, or
// a link to the location that the charm has declared. An entry never changes, so an instance never moves.
//
// A second link, N.made, names the highest directory that was missing on the way to the location. Without it, the
// location was there before the unit, and is never deleted. Both links are written before any directory is made, and
// are deleted after it, so a caller that is killed at any line can call again.
package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// Unit is the data directory of a unit. The other units of its machine are beside it.
type Unit string

// Inside returns the path of an instance's entry.
func (u Unit) Inside(id string) string { return filepath.Join(string(u), "storage", id) }

// Find returns the directory of an instance, and whether the instance has been placed.
func (u Unit) Find(id string) (dir string, placed bool, err error) {
	info, err := os.Lstat(u.Inside(id))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", false, nil
	case err != nil:
		return "", false, err
	case info.Mode().Type() != fs.ModeSymlink:
		return u.Inside(id), true, nil
	}
	dir, err = os.Readlink(u.Inside(id))
	if !filepath.IsAbs(dir) { // the charm has made this link
		dir = u.Inside(id)
	}
	return dir, true, err
}

// PlaceInside puts a new instance in the unit's own directory.
func (u Unit) PlaceInside(id string) error { return files.MkdirAll(u.Inside(id), 0o755) }

// Unusable is the reason why an instance cannot be at its location.
type Unusable string

func (u Unusable) Error() string { return string(u) }

// PlaceAt puts a new instance at a location, which [Unit.Make] then creates. It changes nothing if the error is
// [Unusable]. The instance may take over the location of one that the unit no longer uses.
func (u Unit) PlaceAt(id, location string, inUse func(id string) bool) error {
	if !filepath.IsAbs(location) {
		return Unusable("it is not an absolute path")
	}
	location = filepath.Clean(location)
	if overlap(resolve(location), resolve(filepath.Dir(filepath.Dir(string(u))))) {
		return Unusable("it overlaps the agent's own directory")
	}
	unlock, err := u.lockMachine()
	if err != nil {
		return err
	}
	defer unlock()
	made, err := highestMissing(location)
	if err != nil {
		return err
	}
	others, err := u.machineClaims()
	if err != nil {
		return err
	}
	for _, other := range others {
		takesOver := other.unit == u && other.location == location && !inUse(other.id)
		if overlap(resolve(location), resolve(other.location)) && !takesOver {
			return Unusable(fmt.Sprintf("storage %s is at %s", other.id, other.location))
		}
		// Instances share the parents that were made for one of them, so that the last instance deletes those.
		if takesOver || (made != "" && other.made != "" && contains(other.made, made)) {
			made = other.made
		}
	}
	return claim{unit: u, id: id, location: location, made: made}.write()
}

// Make creates the directory of an instance that has been placed, unless it exists.
func (u Unit) Make(id string) (dir string, err error) {
	if dir, _, err = u.Find(id); err != nil {
		return "", err
	}
	return dir, files.MkdirAll(dir, 0o755)
}

// ReleaseAll calls [Unit.Release] for each unit in a directory.
func ReleaseAll(unitsDir string) error {
	units, err := unitsIn(unitsDir)
	for _, u := range units {
		err = errors.Join(err, u.Release())
	}
	return err
}

// Release deletes what was made for the unit's storage outside the unit's directory.
func (u Unit) Release() error { return u.release(func(claim) bool { return true }) }

// Delete deletes one instance, but not a location that was there before the unit.
func (u Unit) Delete(id string) error {
	dir, _, err := u.Find(id)
	if err == nil {
		// This includes any instance whose location it has taken over.
		err = u.release(func(c claim) bool { return c.id == id || c.location == dir })
	}
	if err != nil {
		return err
	}
	return files.RemoveAll(u.Inside(id))
}

func (u Unit) release(chosen func(claim) bool) error {
	claims, err := u.claims()
	claims = slices.DeleteFunc(claims, func(c claim) bool { return !chosen(c) })
	if err != nil || len(claims) == 0 {
		return err
	}
	unlock, err := u.lockMachine()
	if err != nil {
		return err
	}
	defer unlock()
	for _, c := range claims {
		if failure := c.release(); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot delete storage %s at %s: %w", c.id, c.location, failure))
		}
	}
	return err
}

// lockMachine keeps the machine's other units from taking or releasing a location.
func (u Unit) lockMachine() (unlock func(), err error) {
	lock := flock.New(filepath.Dir(string(u)), flock.SetFlag(os.O_RDONLY))
	return func() { _ = lock.Close() }, lock.Lock()
}

// highestMissing returns the first directory on the way to dir that does not exist, or "" if dir exists.
func highestMissing(dir string) (missing string, err error) {
	for ; ; missing, dir = dir, filepath.Dir(dir) {
		_, err := os.Lstat(dir)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		} else if err != nil {
			return "", err
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return "", Unusable(dir + " is not a directory")
		}
		return missing, nil
	}
}

// resolve follows the links in a path whose end may not exist.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// contains reports whether path is dir, or is below it.
func contains(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func overlap(a, b string) bool { return contains(a, b) || contains(b, a) }
