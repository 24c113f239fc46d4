package binaries

import (
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/version"
)

// VersionDir returns where an agent that has been upgraded keeps the binaries of a
// version. The argument bin is the directory that the agent is started from.
func VersionDir(bin, version string) string { return filepath.Join(bin, "..", "versions", version) }

// Find returns a controller's directory of binaries for a version. If the controller lacks that
// version, Find returns the running version's directory and false.
func Find(bin, wanted string) (dir string, exact bool) {
	for _, v := range []string{wanted, version.Current} {
		if _, err := os.Stat(filepath.Join(VersionDir(bin, v), Daemon)); err == nil && version.Valid(v) {
			return VersionDir(bin, v), v == wanted
		}
	}
	return bin, wanted == version.Current
}

// Keep hard-links the running version's binaries into their VersionDir, so that Find still
// returns them after an upgrade has replaced those in bin.
func Keep(bin string) error {
	kept := VersionDir(bin, version.Current)
	if _, err := os.Stat(kept); err == nil {
		return nil
	}
	draft := kept + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	for _, arch := range Architectures(bin) {
		if err := files.MkdirAll(Dir(draft, arch), 0o755); err != nil {
			return err
		}
		for _, program := range Programs {
			from, to := filepath.Join(Dir(bin, arch), program), filepath.Join(Dir(draft, arch), program)
			if err := files.Link(from, to); err != nil {
				return err
			}
		}
	}
	return files.Rename(draft, kept)
}
