package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/plenum-agents/plenum/internal/base/files"
)

const madeSuffix = ".made"

// claim is an instance that is outside its unit's directory.
type claim struct {
	unit     Unit
	id       string
	location string
	made     string // the location or one of its parents; empty if the location existed
}

func (c claim) write() error {
	entry := c.unit.Inside(c.id)
	if err := files.MkdirAll(filepath.Dir(entry), 0o755); err != nil {
		return err
	}
	err := files.Remove(entry + madeSuffix) // from an attempt that was cut short
	if err == nil && c.made != "" {
		err = files.Symlink(c.made, entry+madeSuffix)
	}
	if err != nil {
		return err
	}
	return files.Symlink(c.location, entry)
}

func (c claim) release() error {
	if err := c.clearLocation(); err != nil {
		return err
	}
	// The link must not come back after a power cut, when the location may belong to someone else.
	if err := files.Remove(c.unit.Inside(c.id)); err != nil {
		return err
	}
	return files.SyncDir(filepath.Dir(c.unit.Inside(c.id)))
}

// clearLocation unmounts the location, and deletes the directories that were made for it.
func (c claim) clearLocation() error {
	parents := c.madeParents()
	if slices.ContainsFunc(parents, isLink) {
		return nil // the path now leads to a directory that Plenum did not make
	}
	foreignMounts, err := unmount(c.location)
	if err != nil || foreignMounts || c.made == "" {
		return err
	}
	if err := files.RemoveAll(c.location); err != nil {
		return err
	}
	for _, dir := range parents {
		_ = syscall.Rmdir(dir) // fails unless the directory is empty
	}
	return nil
}

// madeParents returns the parents that were made for the location, deepest first.
func (c claim) madeParents() (parents []string) {
	for dir := filepath.Dir(c.location); c.made != "" && contains(c.made, dir); dir = filepath.Dir(dir) {
		parents = append(parents, dir)
	}
	return parents
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

func (u Unit) claims() (claims []claim, err error) {
	names, err := directoriesIn(u.Inside(""))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		entries, err := os.ReadDir(u.Inside(name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // another unit may be in the middle of its removal
			return nil, err
		}
		for _, entry := range entries {
			c := claim{unit: u, id: name + "/" + entry.Name()}
			c.location, _ = os.Readlink(u.Inside(c.id)) // fails for a directory
			if strings.Contains(entry.Name(), ".") || !filepath.IsAbs(c.location) {
				continue
			}
			if made, _ := os.Readlink(u.Inside(c.id) + madeSuffix); made != "/" && contains(made, c.location) {
				c.made = made
			}
			claims = append(claims, c)
		}
	}
	return claims, nil
}

// machineClaims returns the claims of all the units on the unit's machine.
func (u Unit) machineClaims() (all []claim, err error) {
	units, err := unitsIn(filepath.Dir(string(u)))
	if err != nil {
		return nil, err
	}
	for _, unit := range units {
		claims, err := unit.claims()
		if err != nil {
			return nil, err
		}
		all = append(all, claims...)
	}
	return all, nil
}

func unitsIn(dir string) (units []Unit, err error) {
	names, err := directoriesIn(dir)
	for _, name := range names {
		units = append(units, Unit(filepath.Join(dir, name)))
	}
	return units, err
}

// directoriesIn returns the names of the directories in dir, which may be absent.
func directoriesIn(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
