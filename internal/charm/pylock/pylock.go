// Package pylock asks uv and Poetry which packages a Python project needs, and where each comes from.
//
// The tools read their own projects and lock files. This package reads only what they export, in
// the standard formats, and never changes the project.
package pylock

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

// document is a pylock.toml, as PEP 751 defines it.
type document struct {
	RequiresPython string `toml:"requires-python"`
	Packages       []struct {
		Name, Version, Marker     string
		Wheels                    []location
		Sdist, Archive, Directory *location
		VCS                       *location
	}
}

type location struct {
	URL, Path, Subdirectory string
	Hashes                  map[string]string
	Type                    string // of a repository
	Commit                  string `toml:"commit-id"`
}

// parsePylock returns a lock whose paths are absolute. Those in data are relative to dir.
func parsePylock(data []byte, dir string) (pydeps.Lock, error) {
	var doc document
	if err := toml.Unmarshal(data, &doc); err != nil {
		return pydeps.Lock{}, fmt.Errorf("cannot read the exported lock: %w", err)
	}
	lock := pydeps.Lock{Python: doc.RequiresPython}
	for _, p := range doc.Packages {
		locked := pydeps.Package{Name: p.Name, Version: p.Version, Marker: p.Marker}
		for _, l := range []*location{p.Sdist, p.Archive, p.Directory, p.VCS} {
			if l != nil {
				locked.Sources = append(locked.Sources, l.source(dir))
			}
		}
		for _, l := range p.Wheels {
			locked.Sources = append(locked.Sources, l.source(dir))
		}
		if locked.Sources == nil {
			return lock, fmt.Errorf("the lock does not say where %q comes from; lock the project again", p.Name)
		}
		lock.Packages = append(lock.Packages, locked)
	}
	return lock, nil
}

func (l location) source(dir string) pydeps.Source {
	if l.Path != "" && !filepath.IsAbs(l.Path) {
		l.Path = filepath.Join(dir, l.Path)
	}
	s := pydeps.Source{URL: l.URL, Subdirectory: l.Subdirectory}
	switch u, err := url.Parse(l.URL); {
	case l.Commit != "":
		s.URL = l.Type + "+" + cmp.Or(l.URL, "file://"+l.Path) + "@" + l.Commit
	case l.URL == "":
		s.Path = l.Path
	case err == nil && u.Scheme == "file":
		s.URL, s.Path = "", u.Path
	}
	for _, algorithm := range slices.Sorted(maps.Keys(l.Hashes)) {
		if slices.Contains([]string{"sha256", "sha384", "sha512"}, algorithm) { // pip takes no others
			s.Hashes = append(s.Hashes, algorithm+":"+l.Hashes[algorithm])
		}
	}
	return s
}
