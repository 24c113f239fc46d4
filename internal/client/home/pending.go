package home

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	disk "github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// pendingFile returns the path of a file about a command that is running on a controller, or was interrupted.
func (h Home) pendingFile(controller, name string) string { return h.path("pending", controller, name) }

// removePending removes such a file, and the directories that this leaves empty.
func (h Home) removePending(path string) error {
	err := removeFile(path)
	_ = syscall.Rmdir(filepath.Dir(path)) // Rmdir fails unless the directory is empty
	_ = syscall.Rmdir(h.path("pending"))
	return err
}

// createPending opens such a file, and creates it if it is absent.
func createPending(path string) (*os.File, error) {
	for {
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		var file *os.File
		if err == nil {
			file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		}
		if !errors.Is(err, fs.ErrNotExist) { // or else another command has just removed the directory
			return file, err
		}
	}
}

// tryLock locks a file until it is closed. It reports false if another process has the lock or has removed the file.
func tryLock(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("cannot lock %s: %w", file.Name(), err)
	}
	opened, err := file.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Stat(file.Name())
	return err == nil && os.SameFile(opened, named), nil
}

// Lock waits until no other command is creating, replacing or removing the named controller. Whatever the
// caller then finds half done was left by a command that has ended.
func (h Home) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	for {
		file, err := createPending(h.pendingFile(name, "lock"))
		if err != nil {
			return nil, fmt.Errorf("cannot write in the client's directory: %w", err)
		}
		locked, err := tryLock(file)
		if locked {
			return func() {
				_ = h.removePending(file.Name()) // a file that is left does no harm
				file.Close()
			}, nil
		}
		file.Close()
		if err != nil {
			return nil, err
		}
		if err := sleep.For(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// Stage is how far the replacement or removal of a controller has got.
type Stage string

// The stages. Each is recorded before its work begins.
const (
	Stopping   Stage = "stopping"   // a restore is setting the old nodes aside
	Starting   Stage = "starting"   // the old nodes are all aside, so the data directory, if it exists, is the new one
	Restored   Stage = "restored"   // the new controller is recorded, and the old nodes are being deleted
	Emptied    Stage = "emptied"    // a restore is removing the nodes of another controller, which has no models left
	Destroying Stage = "destroying" // the old controller has passed the checks for its removal
)

// IsSwap reports whether the stage is one in which a restore has set the old nodes aside.
func (s Stage) IsSwap() bool { return s == Stopping || s == Starting || s == Restored }

// journalFormat is the version of the file that holds a Journal.
const journalFormat = 1

// Journal is what a later command needs to finish or undo a restore or a destroy-controller.
type Journal struct {
	Format int        `json:"format"`
	Stage  Stage      `json:"stage"`
	Old    Controller `json:"old"`
	New    Controller `json:"new,omitzero"`
}

func (h Home) journalFile(name string) string { return h.pendingFile(name, "journal.json") }

// Journal returns the named controller's journal. Its Stage is empty if no operation is under way.
func (h Home) Journal(name string) (Journal, error) {
	j, _, err := disk.ReadJSON[Journal](h.journalFile(name))
	if err == nil && j.Format > journalFormat {
		err = fmt.Errorf("%s has format %d, and this build reads up to %d: use a newer plenum",
			h.journalFile(name), j.Format, journalFormat)
	}
	return j, err
}

// SaveJournal writes the named controller's journal durably. The caller must hold the controller's lock.
func (h Home) SaveJournal(name string, j Journal) error {
	j.Format = journalFormat
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	if err := writeFile(h.journalFile(name), data); err != nil {
		return err
	}
	return errors.Join(disk.SyncDir(h.path("pending")), disk.SyncDir(string(h))) // the lock made them, without a sync
}

// RemoveJournal records that the operation on the named controller has ended.
func (h Home) RemoveJournal(name string) error { return h.removePending(h.journalFile(name)) }

// removeAllPending forgets the commands on a controller, except for the lock, which its holder removes.
func (h Home) removeAllPending(name string) (err error) {
	entries, _ := os.ReadDir(h.path("pending", name))
	for _, entry := range entries {
		if entry.Name() != "lock" {
			err = errors.Join(err, h.removePending(h.pendingFile(name, entry.Name())))
		}
	}
	return err
}
