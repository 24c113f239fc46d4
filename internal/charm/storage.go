package charm

import (
	"fmt"
	"maps"
	"path"
	"slices"
)

// maxStorage is the most instances of one storage that a unit may have.
const maxStorage = 256

// Limit returns the most instances that a unit may have.
func (s Storage) Limit() int {
	if s.Block || s.Shared {
		return 0
	}
	if s.CountMax < 0 {
		return maxStorage
	}
	return min(s.CountMax, maxStorage)
}

// LocationOf returns the directory that the charm wants for the instance with the given ID, or "" for any.
func (s Storage) LocationOf(id string) string {
	if s.Location == "" || s.CountMax == 1 {
		return s.Location
	}
	return path.Join(s.Location, id)
}

// CheckStorage rejects storage that a unit cannot be given. Counts has the number of instances that
// the operator asks for. Storage that it leaves out gets the charm's minimum.
func (m Meta) CheckStorage(counts map[string]int) error {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if _, declared := m.Storage[name]; !declared {
			return fmt.Errorf("unknown storage %q: the charm declares %s", name, listKeys(m.Storage))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Storage)) {
		s := m.Storage[name]
		count, given := counts[name]
		if !given {
			count = s.CountMin
		}
		switch {
		case count < s.CountMin:
			return fmt.Errorf("cannot give a unit %d instances of storage %q: the charm needs at least %d",
				count, name, s.CountMin)
		case count > 0 && s.Block:
			return fmt.Errorf("storage %q is block storage, which is not supported", name)
		case count > 0 && s.Shared:
			return fmt.Errorf("storage %q is shared between units, which is not supported", name)
		case count > s.Limit():
			return fmt.Errorf("cannot give a unit %d instances of storage %q: it can have at most %d",
				count, name, s.Limit())
		}
	}
	return nil
}

// CheckResource refuses the name of a resource that the charm does not declare.
func (m Meta) CheckResource(name string) error {
	if _, declared := m.Resources[name]; !declared {
		return fmt.Errorf("unknown resource %q: the charm declares %s", name, listKeys(m.Resources))
	}
	return nil
}
