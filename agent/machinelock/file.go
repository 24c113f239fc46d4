package machinelock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// retryDelay paces the wait for another process: a blocking flock cannot be cancelled.
const retryDelay = 20 * time.Millisecond

// holder identifies the worker that holds the lock. It is kept in the lock file, for other processes.
type holder struct {
	Request
	PID   int
	Since time.Time
}

func newHolder(request Request) *holder {
	return &holder{Request: request, PID: os.Getpid(), Since: time.Now()}
}

func (h *holder) String() string {
	if h.PID == os.Getpid() {
		return h.Request.String()
	}
	return fmt.Sprintf("%s in process %d", h.Request, h.PID)
}

// lockFile is a locked file. It is closed on exec, so no hook inherits it.
type lockFile struct{ *os.File }

// lockDir takes the lock in dir. While another process has it, lockDir calls
// blocked with each new holder, or with nil if that is not known.
func lockDir(ctx context.Context, dir string, blocked func(*holder)) (*lockFile, error) {
	path := filepath.Join(dir, "machine.lock")
	var last []byte
	checkHolder := func() {
		record, _ := os.ReadFile(path)
		if last != nil && string(record) == string(last) {
			return
		}
		last = append([]byte{}, record...)
		var other *holder
		if json.Unmarshal(record, &other) != nil {
			other = nil
		}
		blocked(other)
	}
	// A waiter holds the turnstile, so a busy process cannot keep taking the lock back.
	turnstile, err := lockPath(ctx, filepath.Join(dir, "machine-turnstile.lock"), checkHolder)
	if err != nil {
		return nil, err
	}
	defer turnstile.close()
	return lockPath(ctx, path, checkHolder)
}

func lockPath(ctx context.Context, path string, blocked func()) (*lockFile, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot open the machine lock: %w", err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot open the machine lock: %w", err)
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return &lockFile{file}, nil
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			file.Close()
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
		blocked()
		if err := sleep.For(ctx, retryDelay); err != nil {
			file.Close()
			return nil, err
		}
	}
}

// writeHolder writes the holder to the lock file. The record only explains a wait, so errors
// such as a full disk are ignored.
func (f *lockFile) writeHolder(h *holder) {
	record, _ := json.Marshal(h)
	_, _ = f.WriteAt(record, 0)
	_ = f.Truncate(int64(len(record))) // a killed holder may have left a longer record
}

func (f *lockFile) close() {
	_ = f.Truncate(0)
	// Closing is not enough while a child, forked but not yet executed, shares the file.
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	f.Close()
}
