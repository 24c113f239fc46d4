package blob

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// Prune deletes the blobs that are not wanted, and were last put before the given time.
// The records of a later one may be yet to come.
func (s *Store) Prune(wanted map[string]bool, before time.Time) error {
	s.naming.Lock()
	defer s.naming.Unlock()
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && isSum(entry.Name()) && !wanted[entry.Name()] && info.ModTime().Before(before) {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, entry.Name())))
		}
	}
	return err
}
