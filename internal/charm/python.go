package charm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

// dispatchScript runs the entry point with the interpreter and the packages that
// [pydeps.Install] has linked into the charm.
const dispatchScript = `#!/bin/sh
export JUJU_DISPATCH_PATH="${JUJU_DISPATCH_PATH:-$0}"
export PYTHONPATH="$PWD/lib:$PWD/src:$PWD/venv"
exec venv/bin/python './%s'
`

// addPython adds dispatch and the list of dependencies to a Python charm.
func addPython(t tree, p part) error {
	given := p.Get("charm-entrypoint")
	entrypoint := path.Clean(cmp.Or(given.Text(), defaultEntrypoint))
	switch {
	case t.hasFile(entrypoint):
	case given.IsNull() && (t.has("dispatch") || t.has("hooks")):
		return p.Err() // a charm in another language
	default:
		return fmt.Errorf("nothing to run: there is no %s, dispatch or hooks directory", entrypoint)
	}
	if path.Ext(entrypoint) != ".py" {
		given.Failf("expected a Python file" + packAdvice)
	}
	if t.has(pydeps.LinkName) {
		return fmt.Errorf("%s re-includes %q, but that name is reserved for the installed dependencies",
			ignoreFile, pydeps.LinkName)
	}
	deps := dependencies{tree: t, inputs: map[string]bool{}}
	if err := deps.collect(p); err != nil {
		return err
	}
	if err := p.Err(); err != nil {
		return err
	}
	deps.Inputs = slices.Sorted(maps.Keys(deps.inputs))
	spec, err := json.MarshalIndent(deps.Spec, "", "  ")
	if err != nil {
		return err
	}
	t[pydeps.SpecFile] = textEntry(modeFile, string(spec)+"\n")
	if !t.has("dispatch") {
		script := fmt.Sprintf(dispatchScript, strings.ReplaceAll(entrypoint, "'", `'\''`))
		t["dispatch"] = textEntry(modeExecutable, script)
	}
	return nil
}

// dependencies gathers what pip must install for a project.
type dependencies struct {
	pydeps.Spec
	tree   tree
	inputs map[string]bool
	hashed bool // a requirement has a hash, and so pip wants one for all
}

func (d *dependencies) collect(p part) error {
	texts := func(keys ...string) (texts []string) {
		for _, key := range keys {
			texts = append(texts, p.Get(key).Texts()...)
		}
		return texts
	}
	d.Requirements = texts("charm-python-packages", "charm-binary-python-packages", "python-packages")
	d.RequirementFiles = texts("charm-requirements", "python-requirements")
	d.ConstraintFiles = texts("python-constraints")

	usesPyproject := p.plugin == "uv" || p.plugin == "poetry"
	switch {
	case d.RequirementFiles != nil:
	case !usesPyproject && d.tree.has("requirements.txt"):
		d.RequirementFiles = []string{"requirements.txt"}
	case usesPyproject || d.tree.has(pyprojectFile):
		if err := d.addPyproject(texts("uv-extras"), texts("uv-groups", "poetry-with")); err != nil {
			return err
		}
	}
	for _, name := range slices.Concat(d.RequirementFiles, d.ConstraintFiles) {
		if err := d.scanFile(name); err != nil {
			return err
		}
	}
	if p.plugin == "charm" && !d.hashed && !p.Get("charm-strict-dependencies").Bool() {
		if err := d.addLibraryDeps(); err != nil {
			return err
		}
	}
	slices.Sort(d.Requirements)
	d.Requirements = slices.Compact(d.Requirements)
	for _, requirement := range d.Requirements {
		if err := d.scanRequirement(requirement); err != nil {
			return err
		}
	}
	return nil
}

var (
	libraryDeps  = regexp.MustCompile(`(?m)^PYDEPS\b[^=\n]*=\s*[\[(]((?:[\s,]|#.*|"[^"]*"|'[^']*')*)[\])]`)
	pythonString = regexp.MustCompile(`#.*|"([^"]*)"|'([^']*)'`)
)

// addLibraryDeps adds the packages that charm libraries list in PYDEPS.
func (d *dependencies) addLibraryDeps() error {
	for _, name := range d.tree.names() {
		if isLibrary, _ := path.Match("lib/charms/*/v*/*.py", name); !isLibrary {
			continue
		}
		code, err := d.tree.read(name)
		if err != nil {
			return err
		}
		for _, list := range libraryDeps.FindAllStringSubmatch(string(code), 1) {
			for _, item := range pythonString.FindAllStringSubmatch(list[1], -1) {
				if requirement := item[1] + item[2]; requirement != "" {
					d.Requirements = append(d.Requirements, requirement)
				}
			}
		}
	}
	return nil
}

var (
	pipComment = regexp.MustCompile(`(^|\s)#.*`)
	pipOption  = regexp.MustCompile(
		`^(-[rcfe]|--requirement|--constraint|--find-links|--editable)[\s=]*["']?(.*?)["']?$`)
	// localPackage matches a requirement that is a relative path, and captures the path.
	localPackage = regexp.MustCompile(`^(?:[^@]*@\s*file:|file:)?` +
		`(\.[^\s;\[]*|[\w.+-]+(?:/[^\s;\[]*|\.whl|\.tar\.gz|\.zip))` +
		`(?:[\s;\[]|$)`)
)

// scanFile records a requirements file as an input, with all that it refers to.
func (d *dependencies) scanFile(name string) error {
	name = path.Clean(name)
	if d.inputs[name] {
		return nil
	}
	text, err := d.tree.readText(name)
	if err != nil {
		return err
	}
	d.inputs[name] = true
	for i, line := range strings.Split(text, "\n") {
		if err := d.scanLine(path.Dir(name), strings.TrimSpace(pipComment.ReplaceAllString(line, ""))); err != nil {
			return fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	return nil
}

func (d *dependencies) scanLine(dir, line string) error {
	d.hashed = d.hashed || strings.Contains(line, "--hash")
	match := pipOption.FindStringSubmatch(line)
	if match == nil {
		return d.scanRequirement(line)
	}
	switch option, target := match[1], match[2]; {
	case option == "-e" || option == "--editable":
		return fmt.Errorf("an editable requirement cannot be shared between units; remove %q", option)
	case strings.Contains(target, "://") || path.IsAbs(target):
		return nil // not in the project
	case option == "-f" || option == "--find-links":
		return d.scanPath(path.Join(dir, target))
	default:
		return d.scanFile(path.Join(dir, target))
	}
}

func (d *dependencies) scanRequirement(requirement string) error {
	if match := localPackage.FindStringSubmatch(requirement); match != nil {
		return d.scanPath(match[1])
	}
	return nil
}

// scanPath records a file, or all files in a directory, as inputs.
func (d *dependencies) scanPath(given string) error {
	target, err := d.tree.resolve(given)
	if err != nil {
		return fmt.Errorf("%q %w", given, err)
	}
	if target != "." && !d.tree.has(target) {
		return fmt.Errorf("%q is not in the charm", given)
	}
	for name := range d.tree {
		if (target == "." || strings.HasPrefix(name+"/", target+"/")) && d.tree.hasFile(name) {
			d.inputs[name] = true
		}
	}
	return nil
}
