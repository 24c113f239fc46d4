package charm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm/pylock"
)

// Pack validates the charm at path and writes it to w as an archive. The path is
// a charm directory, a charmcraft project or a .charm file. The same content
// always gives the same bytes. Nothing is written for a charm that is not valid.
func Pack(ctx context.Context, path string, w io.Writer) (*Charm, error) {
	return Packer{}.Pack(ctx, path, w)
}

// Packer packs charms. Its zero value discards its messages.
type Packer struct {
	// Warnf is told of whatever in a project is not built as charmcraft would build it.
	Warnf func(format string, args ...any)
	// Infof is told when a tool is installed.
	Infof func(format string, args ...any)
	// ToolDir is where uv and Poetry are installed, if they are not on PATH. The default is in the user's cache.
	ToolDir string
	// SkipArchives leaves out the .charm files at the top of any directory, and not only of a project.
	SkipArchives bool
	// FetchLibrary returns the text of a library that a project lists in charm-libs and lacks. Without it, such a
	// project is refused.
	FetchLibrary func(context.Context, Library) (string, error)
}

// Pack is like the function [Pack].
func (p Packer) Pack(ctx context.Context, path string, w io.Writer) (*Charm, error) {
	if p.Warnf == nil {
		p.Warnf = func(string, ...any) {}
	}
	if p.Infof == nil {
		p.Infof = func(string, ...any) {}
	}
	c, err := p.pack(ctx, path, w)
	if err != nil {
		return nil, fmt.Errorf("cannot read charm %q: %w", path, err)
	}
	return c, nil
}

func (p Packer) pack(ctx context.Context, path string, w io.Writer) (*Charm, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err) // the caller names the path
	case info.IsDir():
		return p.packDir(ctx, path, w)
	case strings.HasSuffix(path, ".yaml"):
		return nil, errors.New("a YAML file is not a charm: give a charm's directory or its .charm file")
	case info.Mode().IsRegular():
		return copyArchive(ctx, path, info.Size(), w)
	}
	return nil, errors.New("not a directory or a .charm file")
}

func copyArchive(ctx context.Context, path string, size int64, w io.Writer) (*Charm, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	c, err := ReadArchive(f, size)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(&archiveWriter{ctx, w, MaxArchiveSize}, f)
	return c, err
}

func (p Packer) packDir(ctx context.Context, dir string, w io.Writer) (*Charm, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	repo, err := openRepository(dir, p.Warnf)
	if err != nil {
		return nil, err
	}
	defer repo.root.Close()
	project, skips := isProject(root), standardIgnores
	if project {
		skips = slices.Concat(skips, projectIgnores(root))
	} else if p.SkipArchives {
		skips = slices.Concat(skips, []string{"/*.charm"})
	}
	ignore, err := readIgnore(repo, skips)
	if err != nil {
		return nil, err
	}
	t := tree{}
	if err := t.addDir(ctx, root, ".", ignore); err != nil {
		return nil, err
	}
	if err := repo.copyLinks(ctx, t, ignore, project); err != nil {
		return nil, err
	}
	if err := t.finish(); err != nil {
		return nil, err
	}
	if project {
		b := builder{t, repo, pylock.Tools{CacheDir: p.ToolDir, Infof: p.Infof, Warnf: p.Warnf}, p.FetchLibrary}
		if err := b.build(ctx); err != nil {
			return nil, err
		}
	}
	c, err := readCharm(t)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"metadata.yaml", "config.yaml", "actions.yaml"} {
		// ops reads these itself, and only as UTF-8.
		if target, ok := t.file(name); ok {
			text, err := t.readText(name)
			if err != nil {
				return nil, err
			}
			t[target] = textEntry(t[target].mode, text)
		}
	}
	return c, writeArchive(ctx, t, w)
}

// addDir adds what is in one directory of root, and below it.
func (t tree) addDir(ctx context.Context, root *os.Root, dir string, ignore ignoreRules) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	children, err := fs.ReadDir(root.FS(), dir)
	if err != nil {
		return err
	}
	for _, child := range children {
		name := path.Join(dir, child.Name())
		if isDeployFile(name) || ignore.match(name, child.IsDir()) {
			continue
		}
		e, err := diskEntry(root, name)
		if err == nil {
			err = t.add(name, e)
		}
		if err == nil && child.IsDir() {
			err = t.addDir(ctx, root, name, ignore)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func diskEntry(root *os.Root, name string) (entry, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return entry{}, err
	}
	e := entry{mode: info.Mode()}
	switch e.mode.Type() {
	case fs.ModeSymlink:
		e.target, err = root.Readlink(name)
	case 0:
		e.size = info.Size()
		e.open = func() (io.ReadCloser, error) { return root.Open(name) }
	}
	return e, err
}
