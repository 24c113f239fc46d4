package charm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// part is one of the parts in charmcraft.yaml.
type part struct {
	yamldoc.Value
	name, plugin string
}

// pythonKeys are the keys of each plugin that can build a charm's Python code.
var pythonKeys = map[string][]string{
	"charm": {
		"charm-entrypoint", "charm-requirements", "charm-python-packages", "charm-binary-python-packages",
		"charm-strict-dependencies",
	},
	"python": {"python-requirements", "python-constraints", "python-packages", "python-keep-bins"},
	"uv":     {"uv-extras", "uv-groups", "uv-keep-bins"},
	"poetry": {"poetry-with", "poetry-export-extra-args", "poetry-pip-extra-args", "poetry-keep-bins"},
}

// commonKeys are the keys of any part that Plenum follows, or that only prepare charmcraft's build machine.
var commonKeys = []string{
	"plugin", "source", "source-subdir", "source-type", "source-depth", "after", "disable-parallel",
	"build-packages", "build-snaps",
}

// buildParts builds the side parts, and returns the charm's own part with the name of its directory.
func (b *builder) buildParts(ctx context.Context, parts yamldoc.Value) (own part, dir string, err error) {
	var all []part
	for name, v := range parts.Fields() {
		all = append(all, part{v, name, cmp.Or(v.Get("plugin").Text(), name)})
	}
	// With no part for the charm's code, a missing key stands in, and all its settings are the defaults.
	own, best := part{parts.Get(""), "", "charm"}, 0
	for _, p := range all {
		if rank := b.rankAsOwn(p); rank > best {
			own, best = p, rank
		}
	}
	dir = b.checkOwnPart(own)
	if err := parts.Err(); err != nil {
		return own, "", err
	}
	if dir != b.repo.charm {
		if err := b.addCode(ctx, dir); err != nil {
			return own, "", err
		}
	}
	for _, p := range all {
		if p.name != own.name {
			if err := b.buildSidePart(ctx, p); err != nil {
				return own, "", err
			}
		}
	}
	return own, dir, parts.Err()
}

// rankAsOwn is higher for a part that is more surely the charm's own, and 0 for a side part.
func (b *builder) rankAsOwn(p part) int {
	_, python := pythonKeys[p.plugin]
	dir, _, err := b.sourceDir(p)
	switch {
	case p.plugin == "nil" || p.plugin == "dump":
		return 0
	case p.name == "charm" || p.plugin == "charm" || p.plugin == "reactive":
		return 4
	case python && err == nil && dir == b.repo.charm:
		return 3
	case python && err == nil && onDisk(b.repo.abs(dir), defaultEntrypoint):
		return 2
	case !b.tree.has("dispatch") && !b.tree.has("hooks") && (python || !b.tree.has(defaultEntrypoint)):
		return 1
	}
	return 0
}

// sourceDir returns the name of the directory that a part is built in, or else the key that is at fault.
func (b *builder) sourceDir(p part) (dir, key string, err error) {
	for key, v := range p.Fields() {
		if strings.HasPrefix(key, "source-") && !slices.Contains(commonKeys, key) && !v.IsNull() {
			return "", key, errors.New("only the working tree can be built")
		}
	}
	source, subdir := p.Get("source").Text(), p.Get("source-subdir").Text()
	if strings.Contains(source, ":") {
		return "", "source", errors.New("only a local directory can be built")
	}
	if !filepath.IsAbs(source) {
		source = filepath.Join(b.repo.abs(b.repo.charm), source)
	}
	key = "source"
	if subdir != "" {
		key = "source-subdir"
	}
	if dir, err = b.repo.resolve(filepath.Join(source, subdir)); err != nil {
		return "", key, fmt.Errorf("%q %w", path.Join(p.Get("source").Text(), subdir), err)
	}
	if !isDir(b.repo.root, dir) {
		return "", key, errors.New("only a local directory can be built")
	}
	return dir, "", nil
}

// checkOwnPart refuses what the charm cannot do without, warns of other keys that are not
// followed, and returns the name of the part's directory.
func (b *builder) checkOwnPart(p part) string {
	keys, ok := pythonKeys[p.plugin]
	if !ok {
		p.Get("plugin").Failf("the %q plugin needs a build"+packAdvice, p.plugin)
		return ""
	}
	dir, key, err := b.sourceDir(p)
	if err != nil {
		p.Get(key).Failf("%v"+packAdvice, err)
		return ""
	}
	for key, v := range p.Fields() {
		switch {
		case v.IsNull():
		case key == "organize":
			v.Failf("moving the charm's own files needs a build" + packAdvice)
		case key == "override-build" && !callsDefault(v.Text()):
			v.Failf("a script that replaces the plugin needs a build" + packAdvice)
		}
	}
	if p.Err() == nil {
		b.warnOfKeys(p, keys...)
	}
	return dir
}

// warnOfKeys names each key of a part that is not followed, and that may change the result.
func (b *builder) warnOfKeys(p part, followed ...string) {
	var ignored []string
	for key, v := range p.Fields() {
		switch {
		case v.IsNull() || v.IsList() && len(v.Items()) == 0:
		case slices.Contains(commonKeys, key) || slices.Contains(followed, key):
		case strings.HasPrefix(key, "override-") && slices.Equal(commands(v.Text()), []string{defaultCommand}):
		case (key == "stage" || key == "prime") && !slices.ContainsFunc(v.Texts(), isExclusion):
			// All of the project's files are packed anyway.
		default:
			ignored = append(ignored, key)
		}
	}
	if ignored != nil {
		b.repo.warnf("%s: part %q is built without its %s"+sidePartAdvice,
			projectFile, p.name, strings.Join(ignored, ", "))
	}
}

const (
	sidePartAdvice = "; if the charm needs that, pack it with charmcraft"
	defaultCommand = "craftctl default"
)

// commands returns the lines of a script that do something.
func commands(script string) (lines []string) {
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func callsDefault(script string) bool {
	return strings.Contains(strings.Join(commands(script), "\n"), defaultCommand)
}

// addCode adds the files of the charm's own part, when its directory is not the project's.
func (b *builder) addCode(ctx context.Context, dir string) error {
	code, err := b.repo.readDir(ctx, dir, slices.Concat(toolIgnores, projectOnlyIgnores))
	if err != nil {
		return err
	}
	for _, name := range code.names() {
		// The project's own files describe the charm, but the code is the part's.
		isCode := within(name, "src") || within(name, "lib")
		if isDeployFile(name) || name == projectFile || b.tree.has(name) && !isCode {
			continue
		}
		if err := b.tree.replace(name, code[name]); err != nil {
			return err
		}
	}
	return nil
}

// buildSidePart builds a part other than the charm's own, or warns that it cannot.
func (b *builder) buildSidePart(ctx context.Context, p part) error {
	skip := func(reason string) error {
		b.repo.warnf("%s: part %q is left out (%s)"+sidePartAdvice, projectFile, p.name, reason)
		return nil
	}
	switch p.plugin {
	case "nil":
		b.warnOfKeys(p)
		return nil
	case "dump":
		dir, key, err := b.sourceDir(p)
		if err != nil {
			return skip(fmt.Sprintf("%s: %v", key, err))
		}
		return b.dump(ctx, p, dir)
	}
	return skip(fmt.Sprintf("plugin: %q needs a build", p.plugin))
}
