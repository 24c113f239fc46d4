package blob

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// Prune deletes the blobs that are not wanted, and were last stored before the given time. A newer blob is
// kept, because the record that refers to it may not have been written yet.
func (s *Store) Prune(wanted map[string]bool, before time.Time) error {
	s.naming.Lock()
	defer s.naming.Unlock()
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		info, statErr := entry.Info()
		if statErr == nil && isSum(entry.Name()) && !wanted[entry.Name()] && info.ModTime().Before(before) {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, entry.Name())))
		}
	}
	return err
}
