package home

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// NodesOnDisk returns the IDs of the named controller's nodes that have a data directory here, whatever
// the records say.
func (h Home) NodesOnDisk(name string) (ids []string) {
	if CheckName(name) != nil {
		return nil
	}
	if _, err := os.Lstat(h.DataDir(name)); err == nil {
		ids = append(ids, firstNode)
	}
	return append(ids, visibleEntries(h.path("nodes", name))...)
}

// NamesOnDisk returns the names of the controllers that have a data directory here, whatever the records say.
func (h Home) NamesOnDisk() []string {
	names := slices.Concat(visibleEntries(h.path("controllers")), visibleEntries(h.path("nodes")))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return len(h.NodesOnDisk(name)) == 0 })
}

// visibleEntries leaves out the hidden directories of a restore or a removal.
func visibleEntries(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if CheckName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names
}

// RemoveLeftovers deletes the hidden directories that an interrupted removal of the controller's nodes has left.
func (h Home) RemoveLeftovers(name string) (err error) {
	entries, _ := os.ReadDir(h.path("nodes", name))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			err = errors.Join(err, os.RemoveAll(h.path("nodes", name, entry.Name())))
		}
	}
	return err
}

// Unlisted returns what the other files still say of a controller that controllers.yaml does not list.
func (h Home) Unlisted(name string) (Controller, error) {
	f, err := h.read()
	if err != nil {
		return Controller{}, err
	}
	return f.controller(name), nil
}

// lostAdvice tells the user how to get back the record of a controller that has a data directory.
func lostAdvice(name string) string {
	return fmt.Sprintf(`the controller %q has data on this host, but is not in controllers.yaml: `+
		`run "plenum recover-controller %[1]s"`, name)
}
