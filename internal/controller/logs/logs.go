// Package logs keeps each model's log as a file of JSON lines, and one older file.
package logs

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// incoming matches the temporary files of Prepend.
const incoming = "incoming-*"

// Store is a directory of logs.
type Store struct {
	dir     string
	maxSize int64

	mu      sync.Mutex
	changed map[string]chan struct{} // by model; closed by its next Append
}

// Open returns the store in dir. A log is rotated when it grows past maxSize.
func Open(dir string, maxSize int64) (*Store, error) {
	cutShort, _ := fs.Glob(os.DirFS(dir), incoming)
	for _, name := range cutShort {
		_ = os.Remove(filepath.Join(dir, name)) // a leftover file only wastes space
	}
	return &Store{dir: dir, maxSize: maxSize, changed: map[string]chan struct{}{}}, os.MkdirAll(dir, 0o700)
}

func (s *Store) path(model string) string { return filepath.Join(s.dir, model+".log") }

// Append adds messages to a model's log.
func (s *Store) Append(model string, messages []params.LogMessage) error {
	var lines bytes.Buffer
	for _, message := range messages {
		if err := json.NewEncoder(&lines).Encode(message); err != nil {
			return err
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if changed := s.changed[model]; changed != nil {
		close(changed)
		delete(s.changed, model)
	}
	path := s.path(model)
	if info, err := os.Stat(path); err == nil && info.Size() > s.maxSize {
		if err := os.Rename(path, path+".1"); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if err = endLine(file); err == nil {
		_, err = lines.WriteTo(file)
	}
	return errors.Join(err, file.Close())
}

// Prepend stores the log that a model wrote on another controller, as the model's older file. If an older file
// already exists, Prepend keeps it, because it is either the same log or a newer one.
func (s *Store) Prepend(model string, lines io.Reader) error {
	file, err := os.CreateTemp(s.dir, incoming)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, lines)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := files.Link(file.Name(), s.path(model)+".1"); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

// Remove deletes a model's log.
func (s *Store) Remove(model string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(os.RemoveAll(s.path(model)), os.RemoveAll(s.path(model)+".1"))
}

// endLine finishes a partial line that a crash or a full disk has left, so that it does not corrupt the next line.
func endLine(file *os.File) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return err
	}
	var last [1]byte
	if _, err = file.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	return err
}

// Read passes a model's messages to send, oldest first. Whenever it reaches the end it calls caughtUp, and
// waits for more messages if caughtUp returns true.
func (s *Store) Read(
	ctx context.Context, model string, send func(params.LogMessage) error, caughtUp func() (follow bool, err error),
) error {
	var c cursor
	defer c.close()
	for {
		changed, err := s.refresh(model, &c)
		if err == nil {
			err = c.drain(send)
		}
		if err != nil {
			return err
		}
		if follow, err := caughtUp(); !follow || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// cursor is a reader's position: the files that it has open, oldest first.
type cursor struct{ files []openFile }

type openFile struct {
	*os.File
	info        os.FileInfo
	offset, end int64
}

// refresh extends the cursor to the present end of the log, which is never inside a line.
func (s *Store) refresh(model string, c *cursor) (changed <-chan struct{}, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range []string{s.path(model) + ".1", s.path(model)} {
		if err := c.include(path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	for i, f := range c.files { // a file may have grown before it was rotated away
		if c.files[i].end, err = f.Seek(0, io.SeekEnd); err != nil {
			return nil, err
		}
	}
	if s.changed[model] == nil {
		s.changed[model] = make(chan struct{})
	}
	return s.changed[model], nil
}

func (c *cursor) include(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	for _, f := range c.files {
		if os.SameFile(f.info, info) {
			return nil
		}
	}
	file, err := os.Open(path)
	if err == nil {
		c.files = append(c.files, openFile{File: file, info: info})
	}
	return err
}

func (c *cursor) drain(send func(params.LogMessage) error) error {
	for i, f := range c.files {
		lines := bufio.NewReader(io.NewSectionReader(f, f.offset, f.end-f.offset))
		for {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				break
			}
			var message params.LogMessage
			if err == nil && json.Unmarshal(line, &message) == nil { // a crash may have torn a line
				err = send(message)
			}
			if err != nil {
				return err
			}
		}
		c.files[i].offset = f.end
	}
	for len(c.files) > 2 {
		c.files[0].Close()
		c.files = c.files[1:]
	}
	return nil
}

func (c *cursor) close() {
	for _, f := range c.files {
		f.Close()
	}
}
