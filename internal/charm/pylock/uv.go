package pylock

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

const pylockFormat = "pylock.toml"

// UVProject is a project for uv, which may be a member of a workspace.
type UVProject struct {
	Dir            string // absolute
	Extras, Groups []string
	// OldestPython, such as 3.10, is what a project with no lock file is resolved for.
	OldestPython string
}

// UV returns what "uv sync --frozen --no-dev" would install. That includes the project itself, if
// it is a package. Paths are absolute.
func (t Tools) UV(ctx context.Context, p UVProject) (pydeps.Lock, error) {
	var selection []string
	for _, extra := range p.Extras {
		selection = append(selection, "--extra="+extra)
	}
	for _, group := range p.Groups {
		selection = append(selection, "--group="+group)
	}
	if root, ok := findUVLock(p.Dir); ok {
		// Versions of uv differ in whether they export paths from the workspace or from the current directory.
		args := []string{"export", "--project=" + p.Dir, "--frozen", "--no-dev", "--format=" + pylockFormat}
		output, err := t.run(ctx, uv, pylockFormat, root, append(args, selection...)...)
		switch {
		case err == nil:
			return parsePylock(output, root)
		case root == p.Dir || !strings.Contains(err.Error(), "Unable to find lockfile"):
			return pydeps.Lock{}, err
		}
		// The lock file belongs to an enclosing project, which is not this one's workspace.
	}

	t.Warnf(`the project has no uv.lock, so each deploy takes the newest versions; run "uv lock" to keep them`)
	args := []string{
		"pip", "compile", "pyproject.toml", "--universal", "--python-version=" + p.OldestPython,
		"--format=" + pylockFormat,
	}
	output, err := t.run(ctx, uv, pylockFormat, p.Dir, append(args, selection...)...)
	if err != nil {
		return pydeps.Lock{}, err
	}
	return parsePylock(output, p.Dir)
}

// findUVLock returns the nearest directory with a uv.lock, at or above dir.
func findUVLock(dir string) (string, bool) {
	for {
		if _, err := os.Stat(filepath.Join(dir, "uv.lock")); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
}
