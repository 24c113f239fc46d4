package supervisor

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/binaries"
)

// InstallOtherArchitectures copies the programs for other architectures from beside the running
// program to a controller's data directory. It skips any that are there already.
func InstallOtherArchitectures(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, arch := range binaries.OtherArchitectures(filepath.Dir(self)) {
		from, to := binaries.Dir(filepath.Dir(self), arch), binaries.Dir(Binaries(dir), arch)
		if err := os.MkdirAll(to, 0o755); err != nil {
			return err
		}
		for _, name := range binaries.Programs {
			if _, err := os.Stat(filepath.Join(to, name)); err == nil {
				continue
			}
			if err := files.CopyProgram(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return fmt.Errorf("cannot install %s for %s: %w", name, arch, err)
			}
		}
	}
	return nil
}
