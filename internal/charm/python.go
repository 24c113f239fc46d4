package charm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

// dispatchScript runs the entry point in the virtual environment that [pydeps.Install] has linked
// into the charm. An agent that knows only the first version of [pydeps.Spec] links a plain directory.
const dispatchScript = `#!/bin/sh
export JUJU_DISPATCH_PATH="${JUJU_DISPATCH_PATH:-$0}"
export PYTHONPATH="$PWD/lib:$PWD/src"
[ -e venv/pyvenv.cfg ] || %s
exec venv/bin/python './%s'
`

// What dispatch does on such an agent, which can install some charms' dependencies and not others'.
const (
	usePlainDirectory = `PYTHONPATH="$PYTHONPATH:$PWD/venv"`
	askForUpgrade     = `{ echo "this agent cannot install the charm's dependencies; upgrade the model" >&2; exit 1; }`
)

// lockedRequirementsFile repeats the lock, for such an agent.
const lockedRequirementsFile = ".plenum-requirements.txt"

// addPython adds dispatch and the list of dependencies to a Python charm, whose part is built in dir.
func (b *builder) addPython(ctx context.Context, p part, dir string) error {
	t := b.tree
	given := p.Get("charm-entrypoint")
	entrypoint := path.Clean(cmp.Or(given.Text(), defaultEntrypoint))
	switch {
	case t.hasFile(entrypoint):
	case given.IsNull() && (t.has("dispatch") || t.has("hooks")):
		if p.name == "" {
			return p.Err() // a charm in another language
		}
		entrypoint = "" // its own scripts use the environment
	default:
		return fmt.Errorf("nothing to run: there is no %s, dispatch or hooks directory", entrypoint)
	}
	if entrypoint != "" && path.Ext(entrypoint) != ".py" {
		given.Failf("expected a Python file" + packAdvice)
	}
	deps := dependencies{builder: b, dir: dir, inputs: tree{}}
	if err := deps.collect(ctx, p); err != nil {
		return err
	}
	if err := p.Err(); err != nil {
		return err
	}
	if entrypoint == "" && len(deps.Requirements)+len(deps.RequirementFiles)+len(deps.Lock.Packages) == 0 {
		return nil
	}
	if t.has(pydeps.LinkName) {
		return fmt.Errorf("%s re-includes %q, but that name is reserved for the installed dependencies",
			ignoreFile, pydeps.LinkName)
	}
	if err := deps.packInputs(); err != nil {
		return err
	}
	onOldAgent := usePlainDirectory
	if text, ok := asRequirements(deps.Lock); !ok || deps.Dir != "" {
		onOldAgent = askForUpgrade
	} else if text != "" {
		t[lockedRequirementsFile] = textEntry(modeFile, text)
		deps.RequirementFiles = []string{lockedRequirementsFile}
		deps.Inputs = append(deps.Inputs, lockedRequirementsFile)
	}
	deps.Version = pydeps.SpecVersion
	spec, err := json.MarshalIndent(deps.Spec, "", "  ")
	if err != nil {
		return err
	}
	t[pydeps.SpecFile] = textEntry(modeFile, string(spec)+"\n")
	if entrypoint != "" && !t.has("dispatch") {
		script := fmt.Sprintf(dispatchScript, onOldAgent, strings.ReplaceAll(entrypoint, "'", `'\''`))
		t["dispatch"] = textEntry(modeExecutable, script)
	}
	return nil
}

// dependencies gathers what must be installed for a project.
type dependencies struct {
	pydeps.Spec
	*builder
	dir     string          // of the charm's own part, in the repository
	inputs  tree            // the files that pip will read, by their names in the repository
	scanned map[string]bool // requirements files
	hashed  bool            // a requirement has a hash, and so pip wants one for all
}

func (d *dependencies) collect(ctx context.Context, p part) error {
	texts := func(keys ...string) (texts []string) {
		for _, key := range keys {
			if slices.Contains(pythonKeys[p.plugin], key) {
				texts = append(texts, p.Get(key).Texts()...)
			}
		}
		return texts
	}
	d.Requirements = texts("charm-python-packages", "charm-binary-python-packages", "python-packages")
	d.RequirementFiles = texts("charm-requirements", "python-requirements")
	d.ConstraintFiles = texts("python-constraints")

	usesPyproject := p.plugin == "uv" || p.plugin == "poetry"
	switch dir := d.repo.abs(d.dir); {
	case d.RequirementFiles != nil:
	case !usesPyproject && onDisk(dir, "requirements.txt"):
		d.RequirementFiles = []string{"requirements.txt"}
	case usesPyproject || onDisk(dir, pyprojectFile):
		if err := d.addPyproject(ctx, p); err != nil {
			return err
		}
	}
	for _, name := range slices.Concat(d.RequirementFiles, d.ConstraintFiles) {
		if err := d.scanFile(ctx, name); err != nil {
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
		if err := d.scanRequirement(ctx, requirement); err != nil {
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
