package hook

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// linkTools makes a link to the binary for each tool. It writes nothing if the links are already right.
func (r *Runner) linkTools(at paths) error {
	if _, err := exec.LookPath(at.binary); err != nil {
		return fmt.Errorf("cannot use the hook tools: %w", err)
	}
	// A link cannot change without modifying its directory. But the file system's clock is coarse, so a recent time of
	// modification may yet cover another change.
	dir, err := os.Stat(at.tools)
	if err != nil || time.Since(dir.ModTime()) < time.Second {
		return r.repairLinks(at)
	}
	modified := dir.ModTime().UnixNano()
	if modified == r.linkedAt.Load() {
		return nil
	}
	if err := r.repairLinks(at); err != nil {
		return err
	}
	r.linkedAt.Store(modified)
	return nil
}

func (r *Runner) repairLinks(at paths) error {
	if err := os.MkdirAll(at.tools, 0o755); err != nil {
		return err
	}
	for i, name := range r.ToolNames {
		link := filepath.Join(at.tools, name)
		if target, _ := os.Readlink(link); target == at.binary {
			continue
		}
		// Another name for the first link is much cheaper than a new link, which takes an inode and often a block.
		if i > 0 && files.ScratchLink(filepath.Join(at.tools, r.ToolNames[0]), link) == nil {
			continue
		}
		// Another job may be using the link, so it is replaced in one step.
		if err := files.ScratchSymlink(at.binary, link); err != nil {
			return fmt.Errorf("cannot link hook tool %s: %w", name, err)
		}
	}
	return nil
}
