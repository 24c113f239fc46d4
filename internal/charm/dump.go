package charm

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// dump builds a part with the dump plugin, which copies the files of dir into the charm.
func (b *builder) dump(ctx context.Context, p part, dir string) (err error) {
	source := maps.Clone(b.tree)
	if dir == b.repo.charm {
		b.warnOfKeys(p, "organize") // the project's files stay in the charm, whatever a filter excludes
	} else {
		b.warnOfKeys(p, "organize", "stage", "prime")
		if source, err = b.repo.readDir(ctx, dir, toolIgnores); err != nil {
			return err
		}
	}
	for _, name := range source.names() {
		file, ok := source.file(name)
		to := organized(name, p.Get("organize"))
		if !ok || dir == b.repo.charm && to == name || isDeployFile(to) || to == projectFile {
			continue
		}
		if passes(to, p.Get("stage").Texts()) && passes(to, p.Get("prime").Texts()) {
			if err := b.tree.replace(to, source[file]); err != nil {
				return fmt.Errorf("%s: part %q: %w", projectFile, p.name, err)
			}
		}
	}
	return nil
}

// organized returns the name that a part's organize key gives to a file.
func organized(name string, organize yamldoc.Value) string {
	for pattern, v := range organize.Fields() {
		matched, ok := matchParents(pattern, name)
		if !ok {
			continue
		}
		to := v.Text()
		if strings.Contains(pattern, "*") || matched == name && strings.HasSuffix(to, "/") {
			to = path.Join(to, path.Base(matched))
		}
		name = path.Join(strings.TrimLeft(to, "/"), strings.TrimPrefix(name, matched))
		name = strings.TrimLeft(name, "/")
	}
	return name
}

// passes reports whether a stage or prime filter keeps a file.
func passes(name string, filter []string) bool {
	included := !slices.ContainsFunc(filter, func(pattern string) bool { return !isExclusion(pattern) })
	for _, pattern := range filter {
		if _, ok := matchParents(strings.TrimPrefix(pattern, "-"), name); ok {
			if isExclusion(pattern) {
				return false
			}
			included = true
		}
	}
	return included
}

func isExclusion(pattern string) bool { return strings.HasPrefix(pattern, "-") }

// matchParents returns the nearest of name and its parents that matches a pattern.
func matchParents(pattern, name string) (string, bool) {
	for ; name != "."; name = path.Dir(name) {
		if doublestar.MatchUnvalidated(path.Clean(pattern), name) {
			return name, true
		}
	}
	return "", path.Clean(pattern) == "."
}
