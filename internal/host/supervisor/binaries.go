package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/version"
)

// Binaries returns the directory of an agent's own copies of the programs.
func Binaries(dir string) string { return filepath.Join(dir, "bin") }

// Binary returns the path of one of an agent's programs.
func Binary(dir, name string) string { return filepath.Join(Binaries(dir), name) }

// Install gives a data directory the running program as its plenumd, and the plenum-hook that goes with it. It keeps
// the programs that the directory has already, unless they are damaged.
func Install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	hook, err := FindHook()
	if err != nil {
		return err
	}
	if err := files.MkdirAll(Binaries(dir), 0o755); err != nil {
		return err
	}
	// Another agent's copies never change, so they can be hard-linked. A build's files may be
	// overwritten, so they are copied.
	_, notInBin := os.Stat(filepath.Join(filepath.Dir(self), "..", lockFile))
	_, notInVersions := os.Stat(filepath.Join(filepath.Dir(self), "..", "..", lockFile))
	shared := notInBin == nil || notInVersions == nil
	for name, from := range map[string]string{binaries.Daemon: self, binaries.Hook: hook} {
		if err := installProgram(from, Binary(dir, name), shared); err != nil {
			return fmt.Errorf("cannot install %s: %w", name, err)
		}
	}
	return files.SyncDir(Binaries(dir))
}

func installProgram(from, to string, mayLink bool) error {
	existing, err := filepath.EvalSymlinks(to) // after an upgrade, the program is in versions/
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := binaries.Check(from); err != nil || (mayLink && files.Link(from, to) == nil) {
			return err
		}
		return files.CopyProgram(from, to)
	case err != nil:
		return err
	case binaries.IsDamaged(existing) && binaries.Check(from) == nil:
		log.Printf("%s is damaged; replacing it with a copy of %s", to, from)
		return files.CopyProgram(from, existing)
	}
	return files.SyncTree(existing) // a provider may have put it there
}

// FindHook returns the plenum-hook beside the running program, or else on PATH. It returns a damaged one only if
// there is no other, so that the agent still starts, and its units can report the damage.
func FindHook() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	damaged := ""
	for _, name := range []string{filepath.Join(filepath.Dir(self), binaries.Hook), binaries.Hook} {
		switch path, err := exec.LookPath(name); {
		case err != nil:
		case !binaries.IsDamaged(path):
			return path, nil
		case damaged == "":
			damaged = path
		}
	}
	if damaged == "" {
		return "", fmt.Errorf("cannot find plenum-hook beside %s or on PATH", self)
	}
	return damaged, nil
}

// CheckRepair returns an error if an agent's plenumd is damaged, and the running program is not of the agent's version.
// Replacing it would then be an upgrade or a downgrade that nobody asked for.
func CheckRepair(dir, agentVersion string) error {
	if agentVersion == "" || agentVersion == version.Current || !binaries.IsDamaged(Binary(dir, binaries.Daemon)) {
		return nil
	}
	return fmt.Errorf("%s is damaged, and this plenumd is version %s: replace the file with a plenumd of version %s",
		Binary(dir, binaries.Daemon), version.Current, agentVersion)
}

// InstallOtherArchitectures copies the programs for other architectures from beside the running
// program to a controller's data directory. It keeps those that are there already, unless they are damaged.
func InstallOtherArchitectures(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, arch := range binaries.OtherArchitectures(filepath.Dir(self)) {
		from, to := binaries.Dir(filepath.Dir(self), arch), binaries.Dir(Binaries(dir), arch)
		if err := files.MkdirAll(to, 0o755); err != nil {
			return err
		}
		for _, name := range binaries.Programs {
			if err := installProgram(filepath.Join(from, name), filepath.Join(to, name), false); err != nil {
				return fmt.Errorf("cannot install %s for %s: %w", name, arch, err)
			}
		}
	}
	return nil
}
