package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/version"
)

// An upgrade begins as a trial. The agent puts the new binaries in versions/VERSION, records the trial and exits, and
// its parent starts them from there. bin/ is untouched until the new agent confirms that it works, so the parent always
// starts from a good binary, even after a reboot. A rollback therefore only has to record the failure.

const trialFile = "upgrade.json"

// Trial is an agent's latest try at a new version. A parent of any earlier version
// reads and writes it, so its fields must stay as they are.
type Trial struct {
	Version string `json:"version"`
	Attempt int    `json:"attempt"`

	// Failure says why the version was rolled back. It is empty otherwise.
	Failure string `json:"failure,omitempty"`
}

// Supervised reports whether this process is the agent that the parent in dir runs.
func Supervised(dir string) bool {
	parent, _, _ := Parent(dir) // an unreadable record matches no process
	return parent.PID == os.Getppid() && parent.Running()
}

// LastTrial returns the trial that is under way or has failed, or else the zero value. It deletes a damaged record,
// which is safe because bin/ always works, and the controller still knows which version is wanted.
func LastTrial(dir string) (Trial, error) {
	trial, _, err := files.ReadScratch[Trial](filepath.Join(dir, trialFile), slog.Default())
	return trial, err
}

// BeginTrial calls fetch to fill a directory with binaries, and has the parent start those
// next. A failure changes nothing.
func BeginTrial(dir string, trial Trial, fetch func(dir string) error) error {
	staged := binaries.VersionDir(Binaries(dir), trial.Version)
	err := os.RemoveAll(staged)
	if err == nil {
		err = fetch(staged)
	}
	if err == nil {
		err = trial.save(dir)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(staged))
	}
	return nil
}

func (t Trial) save(dir string) error { return files.WriteJSON(filepath.Join(dir, trialFile), t) }

// link is what a program in bin/ points to once the trial is confirmed.
func (t Trial) link(program string) string {
	return filepath.Join(binaries.VersionDir(".", t.Version), program)
}

// pending reports whether the trial has been neither confirmed nor rolled back.
func (t Trial) pending(dir string) bool {
	current, _ := os.Readlink(Binary(dir, binaries.Daemon))
	return t.Version != "" && t.Failure == "" && current != t.link(binaries.Daemon)
}

// confirmMu keeps a slow ConfirmTrial from deleting the record of the next trial.
var confirmMu sync.Mutex

// ConfirmTrial makes the running version permanent, if it is on trial.
func ConfirmTrial(dir, running string) error {
	confirmMu.Lock()
	defer confirmMu.Unlock()
	trial, err := LastTrial(dir)
	if err != nil || trial.Version != running || trial.Failure != "" {
		return err
	}
	// The first link switches versions, since a plenumd uses the plenum-hook beside its real path.
	for _, program := range []string{binaries.Daemon, binaries.Hook} {
		if err := files.Symlink(trial.link(program), Binary(dir, program)); err != nil {
			return fmt.Errorf("cannot switch to version %s: %w", running, err)
		}
	}
	return files.Remove(filepath.Join(dir, trialFile))
}

// DropEarlierVersions deletes the binaries of the versions before the running one.
func DropEarlierVersions(dir, running string) error {
	versions := binaries.VersionDir(Binaries(dir), "")
	entries, err := os.ReadDir(versions)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if version.Compare(entry.Name(), running) < 0 {
			err = errors.Join(err, os.RemoveAll(filepath.Join(versions, entry.Name())))
		}
	}
	return err
}
