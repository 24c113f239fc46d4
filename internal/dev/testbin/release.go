package testbin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Release is a commit whose programs users may be running.
type Release struct{ Version, Commit string }

// LastRelease is the release that today's programs must work with.
var LastRelease = Release{Version: "0.1.0", Commit: "17531a3a01899f01e76487f6fdfc86e1894498e8"}

// Programs returns a directory with the release's three programs, built from git history.
func (r Release) Programs() (dir string, err error) {
	return update(r.Commit, func(dir string) error {
		if _, err := os.Stat(dir); err == nil {
			return nil // a commit never changes
		}
		// The programs appear in one rename, so an interrupted build is not taken for a finished one.
		partial := dir + ".partial"
		if err := r.build(partial); err != nil {
			return fmt.Errorf("cannot build release %s: %w", r.Version, err)
		}
		return os.Rename(partial, dir)
	})
}

func (r Release) build(dir string) error {
	if err := run(exec.Command("git", "-C", Source(), "cat-file", "-e", r.Commit+"^{commit}")); err != nil {
		return fmt.Errorf("the checkout lacks commit %s; use a full clone, or run git fetch --unshallow: %w",
			r.Commit, err)
	}
	// The source stays outside the checkout, where tools that walk the tree would find it.
	source, err := os.MkdirTemp("", "plenum-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(source)
	archive := filepath.Join(source, "source.tar")
	if err := run(exec.Command("git", "-C", Source(), "archive", "--output", archive, r.Commit)); err != nil {
		return err
	}
	if err := run(exec.Command("tar", "-C", source, "-xf", archive)); err != nil {
		return err
	}
	return buildFrom(source, dir, "-buildvcs=false", "-ldflags=-w", client, daemon, hook)
}
