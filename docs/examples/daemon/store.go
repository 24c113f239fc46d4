package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"
)

var errBadName = errors.New("a note's name cannot start with a dot or have a slash")

// Store keeps each note in a file.
type Store struct {
	mu  sync.Mutex
	dir *os.Root
}

// openStore offers the store, and closes it once all its users have stopped.
func openStore(ctx context.Context, path string, ready func(*Store)) error {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return fmt.Errorf("cannot open the store: %w", err)
	}
	ready(&Store{dir: dir})
	<-ctx.Done()
	return dir.Close()
}

// Get returns a note.
func (s *Store) Get(name string) ([]byte, error) {
	if !validName(name) {
		return nil, errBadName
	}
	return s.dir.ReadFile(name)
}

// Put replaces a note, whole or not at all.
func (s *Store) Put(name string, text []byte) error {
	if !validName(name) {
		return errBadName
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.dir.WriteFile(".draft", text, 0o600); err != nil {
		return err
	}
	return s.dir.Rename(".draft", name)
}

func validName(name string) bool {
	return !strings.HasPrefix(name, ".") && !strings.Contains(name, "/")
}

// Archive writes all the notes to w, as a zip file.
func (s *Store) Archive(w io.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(s.dir.FS()), archive.Close())
}

// Expire deletes the notes that were last written before the given time.
func (s *Store) Expire(before time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	notes, err := fs.ReadDir(s.dir.FS(), ".")
	for _, note := range notes {
		if info, statErr := note.Info(); statErr == nil && info.Mode().IsRegular() && info.ModTime().Before(before) {
			err = errors.Join(err, s.dir.Remove(note.Name()))
		}
	}
	return err
}
