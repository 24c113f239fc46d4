package charm

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// MaxArchiveSize is the size of the largest charm archive.
const MaxArchiveSize = 1 << 30

const (
	maxUnpackedSize = 4 << 30
	maxEntries      = 50_000
	maxPathSize     = 1024 // of a name, and of a link's target
	maxNameSize     = 255  // of one element of a name
	maxLinkSteps    = 255  // elements walked to resolve one link
)

// The only modes that a charm's entries have.
const (
	modeFile       fs.FileMode = 0o644
	modeExecutable fs.FileMode = 0o755
	modeDir                    = fs.ModeDir | 0o755
	modeLink                   = fs.ModeSymlink | 0o777
)

// entry is a file, directory or symbolic link.
type entry struct {
	mode   fs.FileMode
	size   int64                         // of a file
	open   func() (io.ReadCloser, error) // a file's content
	target string                        // of a link
}

// textEntry returns a file that exists only in memory.
func textEntry(mode fs.FileMode, text string) entry {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	return entry{mode: mode, size: int64(len(text)), open: open}
}

func (e entry) copyTo(w io.Writer) error {
	r, err := e.open()
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}

// head returns at most n bytes from the start of a file.
func (e entry) head(n int64) ([]byte, error) {
	r, err := e.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, n))
}

// tree is a charm's entries by their clean, slash-separated names. Every entry's
// parent is a directory in the tree, so no entry lies behind a link.
type tree map[string]entry

// add checks an entry and adds it, with any parents that are missing.
func (t tree) add(name string, e entry) error {
	if err := checkName(name); err != nil {
		return fmt.Errorf("entry %.200q %w", name, err)
	}
	switch {
	case e.mode.IsDir():
		e.mode = modeDir
	case e.mode&fs.ModeSymlink != 0:
		e.mode = modeLink
	case !e.mode.IsRegular():
		return fmt.Errorf("entry %q is not a file, a directory or a symbolic link", name)
	case e.mode&0o111 != 0:
		e.mode = modeExecutable
	default:
		e.mode = modeFile
	}
	name = path.Clean(name)
	switch old, exists := t[name]; {
	case e.mode == modeDir && (name == "." || old.mode == modeDir):
		return nil
	case old.mode == modeDir:
		return fmt.Errorf("entry %q appears both as a directory and as a file or link", name)
	case exists || name == ".":
		return fmt.Errorf("entry %q appears twice", name)
	}
	t[name] = e
	for dir := path.Dir(name); dir != "." && t[dir].mode != modeDir; dir = path.Dir(dir) {
		if _, exists := t[dir]; exists {
			return fmt.Errorf("entry %q would be written through %q, which is not a directory", name, dir)
		}
		t[dir] = entry{mode: modeDir}
	}
	if len(t) > maxEntries {
		return errTooManyEntries
	}
	return nil
}

// replace is add for an entry that takes the place of any file or link with its name.
func (t tree) replace(name string, e entry) error {
	if t[name].mode != modeDir {
		delete(t, name)
	}
	return t.add(name, e)
}

var errTooManyEntries = fmt.Errorf("more than the limit of %d files and directories", maxEntries)

func checkName(name string) error {
	elements := strings.Split(name, "/")
	switch {
	case len(name) > maxPathSize || slices.ContainsFunc(elements, func(s string) bool { return len(s) > maxNameSize }):
		return fmt.Errorf("has a name longer than the limit of %d bytes, or %d for one part", maxPathSize, maxNameSize)
	case path.IsAbs(name) || slices.Contains(elements, ".."):
		return errOutsideCharm
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("has a control character in its name")
	}
	return nil
}

var errOutsideCharm = errors.New("points outside the charm")

// finish checks the total size and the links, which needs the whole tree. It also makes hooks executable.
func (t tree) finish() error {
	var total int64
	for _, name := range t.names() {
		e := t[name]
		if e.size < 0 || e.size > maxUnpackedSize-total {
			return fmt.Errorf("unpacks to more than the limit of %d GiB, at %q", maxUnpackedSize>>30, name)
		}
		total += e.size
		if e.mode != modeLink {
			continue
		}
		if e.target == "" || len(e.target) > maxPathSize || strings.Contains(e.target, "\x00") {
			return fmt.Errorf("link %q has an empty, overlong or invalid target", name)
		}
		if _, err := t.resolve(name); err != nil {
			return fmt.Errorf("link %q to %q %w", name, e.target, err)
		}
	}
	for _, name := range hookFiles(t) {
		e := t[name]
		e.mode = modeExecutable
		t[name] = e
	}
	return nil
}

// resolve follows links as the kernel would, and returns the name that they lead
// to. A missing entry counts as a directory, since a hook may yet create it.
func (t tree) resolve(name string) (string, error) {
	at, rest := ".", strings.Split(name, "/")
	for steps := 0; len(rest) > 0; steps++ {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		switch e := t[next]; {
		case steps > maxLinkSteps:
			return "", errors.New("is part of a loop, or of too long a chain of links")
		case next == ".." || path.IsAbs(e.target):
			return "", errOutsideCharm
		case e.mode == modeLink:
			rest = append(strings.Split(e.target, "/"), rest...)
		default:
			at = next
		}
	}
	return at, nil
}

// names returns the names in order, which puts a directory before its content.
func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// file returns the name of the regular file that name leads to.
func (t tree) file(name string) (string, bool) {
	name, err := t.resolve(name)
	e, ok := t[name]
	return name, err == nil && ok && e.mode.IsRegular()
}

// hasFile reports whether name leads to a regular file.
func (t tree) hasFile(name string) bool {
	_, ok := t.file(name)
	return ok
}

// has reports whether there is an entry of any kind.
func (t tree) has(name string) bool {
	_, ok := t[name]
	return ok
}

// read returns the content of a small file.
func (t tree) read(name string) ([]byte, error) {
	target, ok := t.file(name)
	if !ok {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	data, err := t[target].head(yamldoc.MaxSize + 1)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > yamldoc.MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", name, yamldoc.MaxSize>>20)
	}
	return data, nil
}

func (t tree) readText(name string) (string, error) {
	data, err := t.read(name)
	if err != nil {
		return "", err
	}
	return yamldoc.Text(name, data)
}

// readYAML reads an absent file as an empty one. A dangling link is an error.
func (t tree) readYAML(name string) (yamldoc.Value, error) {
	data, err := t.read(name)
	if err != nil && t.has(name) {
		return yamldoc.Value{}, err
	}
	doc := yamldoc.Parse(name, data)
	return doc, doc.Err()
}
