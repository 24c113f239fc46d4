package charm

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/charm/pylock"
)

const (
	projectFile       = "charmcraft.yaml"
	defaultEntrypoint = "src/charm.py"
	packAdvice        = `; run "charmcraft pack" and give the .charm file`
)

// isProject reports whether root holds the source of a charm, and not a charm
// that is ready to run.
func isProject(root *os.Root) bool {
	has := func(name string) bool {
		_, err := root.Lstat(name)
		return err == nil
	}
	if has(projectFile) {
		return !has("dispatch") || !has("manifest.yaml")
	}
	return has(defaultEntrypoint) && !has("dispatch") && !has("hooks")
}

var (
	// toolIgnores are what a developer's tools leave in any Python directory.
	toolIgnores = []string{
		"/venv", ".venv", "__pycache__", "*.pyc", "*.egg-info", "/*.charm",
		".nox", ".cache", ".*_cache", ".hypothesis", ".coverage", ".direnv", ".idea", ".vscode", ".craft",
	}
	projectOnlyIgnores = []string{"/tests/", "/parts/", "/stage/", "/prime/"}
)

// projectIgnores returns patterns for what is in a project and not in its charm.
func projectIgnores(root *os.Root) []string {
	skips := slices.Concat(toolIgnores, projectOnlyIgnores)
	environments, _ := fs.Glob(root.FS(), "*/pyvenv.cfg") // fails only for a bad pattern
	for _, file := range environments {
		skips = append(skips, "/"+path.Dir(file))
	}
	return skips
}

// builder turns the project in a tree into a charm.
type builder struct {
	tree  tree
	repo  *repository
	tools pylock.Tools

	fetchLibrary func(context.Context, Library) (string, error) // may be nil
}

// build adds the files that packing the project with charmcraft would.
func (b *builder) build(ctx context.Context) error {
	t := b.tree
	doc, err := t.readYAML(projectFile)
	if err != nil {
		return err
	}
	if kind := doc.Get("type"); !kind.IsNull() && kind.Text() != "charm" {
		kind.Failf("expected charm, got %q", kind.Text())
	}
	if v := doc.Get("extensions"); len(v.Items()) > 0 {
		v.Failf(machineCharmsOnly)
	}
	part, dir, err := b.buildParts(ctx, doc.Get("parts"))
	if err != nil {
		return err
	}
	if err := b.addLibraries(ctx, doc.Get("charm-libs")); err != nil {
		return err
	}
	files := splitProject(t, doc)
	if err := doc.Err(); err != nil {
		return err
	}
	for name, content := range files {
		data, err := yaml.Marshal(content)
		if err != nil {
			return fmt.Errorf("cannot generate %s: %w", name, err)
		}
		t[name] = textEntry(modeFile, string(data))
	}
	delete(t, projectFile)
	if err := b.addPython(ctx, part, dir); err != nil {
		return err
	}
	return t.finish()
}

var (
	// buildKeys are the keys of charmcraft.yaml that are not metadata.
	buildKeys = []string{
		"type", "base", "bases", "build-base", "platforms", "parts", "charm-libs",
		"analysis", "charmhub", "config", "actions",
	}
	// behaviourKeys are the metadata that changes what a charm does.
	behaviourKeys = []string{
		"subordinate", "provides", "requires", "peers", "extra-bindings", "storage", "resources", "containers",
	}
)

// splitProject returns the content of the files that are generated from charmcraft.yaml. Each is
// parsed here first, so that an error names the line that the author wrote.
func splitProject(t tree, doc yamldoc.Value) map[string]any {
	files := map[string]any{}
	meta := map[string]yamldoc.Value{}
	for key, v := range doc.Fields() {
		switch {
		case v.IsNull():
		case key == "config" || key == "actions":
			if t.has(key + ".yaml") {
				v.Failf("there is also a file %s.yaml; keep one of the two", key)
			}
			files[key+".yaml"] = v
		case slices.Contains(behaviourKeys, key) && t.has("metadata.yaml"):
			v.Failf("there is also a file metadata.yaml; keep the metadata in one of the two")
		case key == "title":
			meta["display-name"] = v
		case !slices.Contains(buildKeys, key):
			meta[key] = v
		}
	}
	if t.has(projectFile) && !t.has("metadata.yaml") {
		parseMeta(doc)
		files["metadata.yaml"] = meta
	}
	parseConfig(doc.Get("config"))
	parseActions(doc.Get("actions"), doc.Get("name").Text())
	if !t.has("manifest.yaml") {
		files["manifest.yaml"] = Manifest{Bases: projectBases(doc)}
	}
	return files
}

// projectBases returns the bases that a project runs on, in any of the three
// ways to write them: bases, base with platforms, or platforms alone.
func projectBases(doc yamldoc.Value) []Base {
	var bases []Base
	for _, v := range doc.Get("bases").Items() {
		runOn := v.Get("run-on").Items()
		if runOn == nil {
			runOn = v.Get("build-on").Items()
		}
		if runOn == nil {
			runOn = append(runOn, v)
		}
		for _, v := range runOn {
			bases = append(bases, parseBase(v))
		}
	}
	add := func(v yamldoc.Value, base string, architectures ...string) {
		name, channel, _ := strings.Cut(base, "@")
		if name == "" || channel == "" {
			v.Failf("expected a base such as ubuntu@24.04, got %q", base)
		}
		i := slices.IndexFunc(bases, func(b Base) bool { return b.Name == name && b.Channel == channel })
		if i < 0 {
			i, bases = len(bases), append(bases, Base{Name: name, Channel: channel})
		}
		bases[i].Architectures = append(bases[i].Architectures, architectures...)
	}
	base := doc.Get("base")
	if !base.IsNull() {
		add(base, base.Text())
	}
	for label, v := range doc.Get("platforms").Fields() {
		targets := v.Get("build-for").Texts()
		if targets == nil {
			targets = []string{label}
		}
		for _, target := range targets {
			if own, architecture, ok := strings.Cut(target, ":"); ok {
				add(v, own, architecture)
			} else {
				add(v, base.Text(), target)
			}
		}
	}
	return bases
}
