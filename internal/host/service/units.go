package service

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/host/storage"
)

func unitsDir() string { return filepath.Join(Machine.Dir(), "units") }

// HasUnit reports whether dir belongs to a unit of the installed machine agent. Such a unit may use the whole host.
func HasUnit(dir string) bool { return filepath.Dir(dir) == unitsDir() }

// OpenToWorkloads lets every user pass through the directories above a unit's charm, storage and resources, but not
// list them. The agents' own files in those directories are private by their own modes.
//
// It does nothing for a unit on a local machine, where all workloads run as the agent's user.
func OpenToWorkloads(unitDir string) error {
	if !HasUnit(unitDir) {
		return nil
	}
	return errors.Join(os.Chmod(Machine.Dir(), 0o711), os.Chmod(unitsDir(), 0o711), os.Chmod(unitDir, 0o711))
}

// ReleaseStorage deletes the storage that the machine's units have outside its data directory.
func ReleaseStorage() error { return storage.ReleaseAll(unitsDir()) }
