// Package blob keeps charms, resources and agent binaries as files named by their SHA-256.
package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// Store is a directory of blobs.
type Store struct {
	dir    string
	naming sync.Mutex // keeps Prune from deleting a blob that Put has just stored again
}

// Open returns the store in dir, and deletes any uploads that a crash interrupted.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir}
	if err := errors.Join(os.RemoveAll(s.incoming()), files.MkdirAll(s.incoming(), 0o700)); err != nil {
		return nil, fmt.Errorf("cannot open the blob store: %w", err)
	}
	return s, nil
}

func (s *Store) incoming() string { return filepath.Join(s.dir, "incoming") }

// Put stores content durably, if check accepts it, and returns its SHA-256 in hex.
func (s *Store) Put(content io.Reader, check func(r io.ReaderAt, size int64) error) (string, error) {
	file, err := os.CreateTemp(s.incoming(), "")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), content)
	if err != nil {
		return "", err
	}
	if err := check(file, size); err != nil {
		return "", err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	// Syncing first keeps the wait for a large file outside the lock.
	if err := files.SyncTree(file.Name()); err != nil {
		return "", err
	}
	s.naming.Lock()
	defer s.naming.Unlock()
	return sum, files.Rename(file.Name(), filepath.Join(s.dir, sum))
}

// Get opens a blob.
func (s *Store) Get(sum string) (*os.File, error) {
	if !isSum(sum) {
		return nil, fmt.Errorf("%q is not a SHA-256: %w", sum, os.ErrNotExist)
	}
	return os.Open(filepath.Join(s.dir, sum))
}

// ErrDamaged is the error for a blob whose content does not have the SHA-256 that names it.
var ErrDamaged = errors.New("its content does not match its SHA-256")

// Check reads a blob, and returns [ErrDamaged] if it has changed since it was stored.
func (s *Store) Check(sum string) error {
	file, err := s.Get(sum)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != sum {
		return fmt.Errorf("%s: %w", file.Name(), ErrDamaged)
	}
	return nil
}

func isSum(name string) bool {
	raw, err := hex.DecodeString(name)
	return err == nil && len(raw) == sha256.Size
}
