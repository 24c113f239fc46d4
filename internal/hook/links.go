package hook

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// linkTools makes a link to r.Binary for each tool. It writes nothing if the links are already right.
func (r *Runner) linkTools() error {
	if _, err := exec.LookPath(r.Binary); err != nil {
		return fmt.Errorf("cannot use the hook tools: %w", err)
	}
	if err := os.MkdirAll(r.ToolsDir, 0o755); err != nil {
		return err
	}
	for i, name := range r.ToolNames {
		link := filepath.Join(r.ToolsDir, name)
		if target, _ := os.Readlink(link); target == r.Binary {
			continue
		}
		// Another name for the first link is much cheaper than a new link, which takes an inode and often a block.
		if i > 0 && files.ScratchLink(filepath.Join(r.ToolsDir, r.ToolNames[0]), link) == nil {
			continue
		}
		// Another job may be using the link, so it is replaced in one step.
		if err := files.ScratchSymlink(r.Binary, link); err != nil {
			return fmt.Errorf("cannot link hook tool %s: %w", name, err)
		}
	}
	return nil
}
