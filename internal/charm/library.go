package charm

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// Library is an entry of charm-libs: a Python module that another charm publishes.
type Library struct {
	Charm string // with hyphens, as on the hub
	Name  string
	API   int
	Patch *int // nil for the newest
}

// String returns the library's name and version, such as "tea-kettle.steam 0.4".
func (l Library) String() string {
	text := fmt.Sprintf("%s.%s %d", l.Charm, l.Name, l.API)
	if l.Patch != nil {
		text += "." + strconv.Itoa(*l.Patch)
	}
	return text
}

// Path returns the library's place in a charm.
func (l Library) Path() string {
	return fmt.Sprintf("lib/charms/%s/v%d/%s.py", strings.ReplaceAll(l.Charm, "-", "_"), l.API, l.Name)
}

var (
	libraryName    = regexp.MustCompile(`^([a-z][a-z0-9_-]*)\.([A-Za-z_][\w-]*)$`)
	libraryVersion = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,9}))?$`)
)

func parseLibrary(v yamldoc.Value) (Library, bool) {
	name := libraryName.FindStringSubmatch(v.Get("lib").Text())
	if name == nil {
		v.Get("lib").Failf("expected CHARM.LIBRARY, got %q", v.Get("lib").Text())
		return Library{}, false
	}
	version := libraryVersion.FindStringSubmatch(v.Get("version").Text())
	if version == nil {
		v.Get("version").Failf(`expected a version such as "0" or "0.4", got %q`, v.Get("version").Text())
		return Library{}, false
	}
	lib := Library{Charm: strings.ReplaceAll(name[1], "_", "-"), Name: strings.ReplaceAll(name[2], "-", "_")}
	lib.API, _ = strconv.Atoi(version[1]) // the pattern admits only numbers
	if patch, err := strconv.Atoi(version[2]); err == nil {
		lib.Patch = &patch
	}
	return lib, true
}

// addLibraries adds the libraries that a project lists and lacks. The project's own files do not change.
func (b *builder) addLibraries(ctx context.Context, libraries yamldoc.Value) error {
	for _, v := range libraries.Items() {
		lib, ok := parseLibrary(v)
		if !ok || b.tree.hasFile(lib.Path()) {
			continue
		}
		if b.fetchLibrary == nil {
			v.Failf(`%s is missing; run "charmcraft fetch-libs"`, lib.Path())
			continue
		}
		text, err := b.fetchLibrary(ctx, lib)
		if err != nil {
			return fmt.Errorf("%s is missing, and cannot be fetched: %w", lib.Path(), err)
		}
		if err := b.tree.add(lib.Path(), textEntry(modeFile, text)); err != nil {
			return err
		}
	}
	return nil
}
