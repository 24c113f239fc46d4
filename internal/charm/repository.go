package charm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// repositoryMarks are the names that mark the top of a repository.
var repositoryMarks = []string{".git", ".hg", ".bzr", ".svn"}

// repository is all that may be packed for a charm: the repository that encloses its
// directory, or only that directory if there is none. Its names are relative to its top.
type repository struct {
	root  *os.Root
	found bool
	charm string // the name of the charm's directory
	warnf func(format string, args ...any)
}

func openRepository(charmDir string, warnf func(string, ...any)) (*repository, error) {
	charmDir, err := filepath.Abs(charmDir)
	if err != nil {
		return nil, err
	}
	if charmDir, err = filepath.EvalSymlinks(charmDir); err != nil {
		return nil, err
	}
	r := &repository{warnf: warnf}
	top, found := findAbove(charmDir, func(dir string) bool {
		return slices.ContainsFunc(repositoryMarks, func(mark string) bool { return onDisk(dir, mark) })
	})
	if r.found = found; !found {
		top = charmDir
	}
	if r.charm, err = filepath.Rel(top, charmDir); err != nil {
		return nil, err
	}
	r.root, err = os.OpenRoot(top)
	return r, err
}

// findAbove returns the nearest directory that matches, at or above dir.
func findAbove(dir string, matches func(dir string) bool) (string, bool) {
	for !matches(dir) {
		if dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
	return dir, true
}

func onDisk(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// abs returns the path of a name.
func (r *repository) abs(name string) string { return filepath.Join(r.root.Name(), name) }

// resolve follows the links in an absolute path, and returns the name that they lead to.
// Its errors complete a sentence about the path.
func (r *repository) resolve(abs string) (string, error) {
	abs, err := filepath.EvalSymlinks(abs)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errMissing
	} else if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	name, err := filepath.Rel(r.root.Name(), abs)
	if err != nil || !filepath.IsLocal(name) {
		return "", r.outside()
	}
	for element := range strings.SplitSeq(name, "/") {
		if slices.Contains(repositoryMarks, element) {
			return "", fmt.Errorf("is in %s, which may hold credentials", element)
		}
	}
	return name, nil
}

var errMissing = errors.New("does not exist")

func (r *repository) outside() error {
	if r.found {
		return fmt.Errorf("is outside the repository %s", r.root.Name())
	}
	return errors.New(`is outside the charm's directory, and no repository encloses both; see "git init"`)
}

// skipFunc reports whether to leave an entry out of a tree.
type skipFunc func(name string, isDir bool) bool

// copyTo adds a file or a whole directory to t, under the name to. Links become copies of what they
// lead to. A link that cannot be followed is left out, with a warning.
func (r *repository) copyTo(ctx context.Context, t tree, to, from string, skip skipFunc, parents ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e, err := diskEntry(r.root, from)
	if err != nil {
		return err
	}
	if e.mode.Type() == fs.ModeSymlink {
		if skip(to, false) {
			return nil
		}
		target, err := r.resolve(r.abs(from))
		if err == nil && slices.ContainsFunc(append(parents, from), func(name string) bool {
			return within(name, target)
		}) {
			err = errors.New("contains the link")
		}
		if err != nil {
			r.warnf("the link %s is left out, because its target %q %v", from, e.target, err)
			return nil
		}
		return r.copyTo(ctx, t, to, target, skip, append(parents, from)...)
	}
	if skip(to, e.mode.IsDir()) || e.mode.IsDir() && onDisk(r.abs(from), "pyvenv.cfg") {
		return nil
	}
	if err := t.add(to, e); err != nil || !e.mode.IsDir() {
		return err
	}
	children, err := fs.ReadDir(r.root.FS(), from)
	if err != nil {
		return err
	}
	for _, child := range children {
		err := r.copyTo(ctx, t, path.Join(to, child.Name()), path.Join(from, child.Name()), skip, parents...)
		if err != nil {
			return err
		}
	}
	return nil
}

// readDir returns a directory as a tree, without the standard ignores and what matches skips.
func (r *repository) readDir(ctx context.Context, dir string, skips []string) (tree, error) {
	var rules ignoreRules
	for _, line := range slices.Concat(standardIgnores, skips) {
		rules = append(rules, parseIgnoreRule(line))
	}
	t := tree{}
	return t, r.copyTo(ctx, t, ".", dir, rules.match)
}

// copyLinks replaces each link that leaves the charm with a copy of its target. Unless lenient
// is set, a link that leaves the repository too stays in t, for [tree.finish] to refuse.
func (r *repository) copyLinks(ctx context.Context, t tree, ignore ignoreRules, lenient bool) error {
	leaving := slices.DeleteFunc(t.names(), func(name string) bool {
		if t[name].mode != modeLink {
			return true
		}
		_, err := t.resolve(name)
		return !errors.Is(err, errOutsideCharm)
	})
	for _, name := range leaving {
		from := path.Join(r.charm, name)
		if _, err := r.resolve(r.abs(from)); err != nil && !lenient {
			continue
		}
		delete(t, name)
		if err := r.copyTo(ctx, t, name, from, ignore.match); err != nil {
			return err
		}
	}
	return nil
}

// within reports whether name is dir, or is below it.
func within(name, dir string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }
