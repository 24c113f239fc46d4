package charm

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	pyprojectFile = "pyproject.toml"
	// pinsFile holds the versions of a lock file, as constraints for pip.
	pinsFile = ".plenum-constraints.txt"
)

// pyproject is what pyproject.toml says about dependencies. Its "any" values are
// a string, a table or a list of tables.
type pyproject struct {
	Project struct {
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
		Dynamic      []string
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		UV     struct{ Sources map[string]any }
		Poetry struct {
			Dependencies map[string]any
			Group        map[string]struct{ Dependencies map[string]any }
		}
	}
}

// lockFile is uv.lock or poetry.lock.
type lockFile struct {
	Package []lockedPackage
}

type lockedPackage struct {
	Name, Version string
	Source        struct {
		Registry, Git           string // uv
		Type, URL, Subdirectory string // Poetry
		Commit                  string `toml:"resolved_reference"`
	}
}

func (t tree) readTOML(name string, into any) error {
	text, err := t.readText(name)
	if err != nil {
		return err
	}
	err = toml.Unmarshal([]byte(text), into)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		name = fmt.Sprintf("%s:%d", name, line)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return nil
}

// addPyproject adds the project's dependencies, at the versions of its lock file.
func (d *dependencies) addPyproject(extras, groups []string) error {
	var p pyproject
	if err := d.tree.readTOML(pyprojectFile, &p); err != nil {
		return err
	}
	pins, err := readPins(d.tree)
	if err != nil {
		return err
	}
	requirements, err := p.requirements(extras, groups, pins)
	if err != nil {
		return fmt.Errorf("%s: %w", pyprojectFile, err)
	}
	d.Requirements = append(d.Requirements, requirements...)
	if len(pins) > 0 {
		d.tree[pinsFile] = textEntry(modeFile, strings.Join(slices.Sorted(maps.Values(pins)), "\n")+"\n")
		d.ConstraintFiles = append(d.ConstraintFiles, pinsFile)
	}
	return nil
}

func (p *pyproject) requirements(extras, groups []string, pins map[string]string) ([]string, error) {
	requirements := p.Project.Dependencies
	poetry := map[string]any{}
	maps.Copy(poetry, p.Tool.Poetry.Dependencies)
	delete(poetry, "python")
	if slices.Contains(p.Project.Dynamic, "dependencies") && len(poetry) == 0 {
		return nil, errors.New("dynamic dependencies are not supported; list them in requirements.txt")
	}
	for _, extra := range extras {
		more, ok := p.Project.Extras[extra]
		if !ok {
			return nil, fmt.Errorf("there is no extra %q", extra)
		}
		requirements = append(requirements, more...)
	}
	for i := 0; i < len(groups); i++ {
		items, standard := p.Groups[groups[i]]
		group, ofPoetry := p.Tool.Poetry.Group[groups[i]]
		if !standard && !ofPoetry {
			return nil, fmt.Errorf("there is no dependency group %q", groups[i])
		}
		maps.Copy(poetry, group.Dependencies)
		for _, item := range items {
			if table, ok := item.(map[string]any); !ok {
				requirements = append(requirements, fmt.Sprint(item))
			} else if included := fmt.Sprint(table["include-group"]); !slices.Contains(groups, included) {
				groups = append(groups, included)
			}
		}
	}

	// pip would take a package that has its own source from the index, where
	// that name may be someone else's.
	ownSource := map[string]bool{}
	for name := range p.Tool.UV.Sources {
		ownSource[packageName(name)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(poetry)) {
		table, _ := poetry[name].(map[string]any)
		if table["optional"] == true {
			continue
		}
		if _, locked := pins[packageName(name)]; !locked {
			return nil, fmt.Errorf(`%q has no single version in poetry.lock; `+
				`run "poetry lock", or use requirements.txt`, name)
		}
		ownSource[packageName(name)] = table["source"] != nil
		requirements = append(requirements, poetryRequirement(name, table))
	}
	for _, requirement := range requirements {
		if name := packageName(requirement); ownSource[name] && !strings.Contains(pins[name], " @ ") {
			return nil, fmt.Errorf("%q has a source that is not a locked git repository"+packAdvice, name)
		}
	}
	return requirements, nil
}

// poetryRequirement returns a Poetry dependency as a requirement with no version, which the lock file supplies.
func poetryRequirement(name string, table map[string]any) string {
	if extras, ok := table["extras"].([]any); ok {
		name += strings.ReplaceAll(fmt.Sprint(extras), " ", ",")
	}
	if markers, ok := table["markers"].(string); ok {
		name += "; " + markers
	}
	return name
}

// readPins returns a constraint for each package in the lock file. A package that is locked
// at several versions, for several Pythons, is left to pip.
func readPins(t tree) (map[string]string, error) {
	var lock lockFile
	for _, name := range []string{"uv.lock", "poetry.lock"} {
		if t.has(name) && lock.Package == nil {
			if err := t.readTOML(name, &lock); err != nil {
				return nil, err
			}
			if name == "uv.lock" {
				lock.Package = slices.DeleteFunc(lock.Package, func(p lockedPackage) bool {
					return p.Source.Registry == "" && p.Source.Git == "" // the project itself, or a path
				})
			}
		}
	}
	pins, versions := map[string]string{}, map[string]int{}
	for _, p := range lock.Package {
		name := packageName(p.Name)
		versions[name]++
		pins[name] = p.pin()
	}
	maps.DeleteFunc(pins, func(name, pin string) bool { return versions[name] > 1 || pin == "" })
	return pins, nil
}

func (p lockedPackage) pin() string {
	source := p.Source
	if u, err := url.Parse(source.Git); err == nil && source.Git != "" {
		source.Type, source.Commit, source.Subdirectory = "git", u.Fragment, u.Query().Get("subdirectory")
		u.RawQuery, u.Fragment = "", ""
		source.URL = u.String()
	}
	switch {
	case source.Type == "" || source.Type == "legacy":
		return p.Name + "==" + p.Version
	case source.Type != "git":
		return ""
	case source.Subdirectory != "":
		source.Commit += "#subdirectory=" + source.Subdirectory
	}
	return fmt.Sprintf("%s @ git+%s@%s", p.Name, source.URL, source.Commit)
}

var (
	requirementName = regexp.MustCompile(`^[\w.-]*`)
	nameSeparators  = regexp.MustCompile(`[-_.]+`)
)

// packageName returns the normalised name that a requirement starts with.
func packageName(requirement string) string {
	return strings.ToLower(nameSeparators.ReplaceAllString(requirementName.FindString(requirement), "-"))
}
