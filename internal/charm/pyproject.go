package charm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/charm/pydeps"
	"github.com/plenum-agents/plenum/internal/charm/pylock"
)

const pyprojectFile = "pyproject.toml"

// pyproject is as much of pyproject.toml as it takes to choose the tool that reads it.
type pyproject struct {
	Project struct {
		Dependencies   []string
		Dynamic        []string
		RequiresPython string `toml:"requires-python"`
	}
	Groups      *struct{} `toml:"dependency-groups"`
	BuildSystem *struct{} `toml:"build-system"`
	Tool        struct{ UV, Poetry *struct{} }
}

func readPyproject(dir string) (p pyproject, err error) {
	data, err := os.ReadFile(filepath.Join(dir, pyprojectFile))
	if err != nil {
		return p, fmt.Errorf("%s: %w", pyprojectFile, errors.Unwrap(err))
	}
	text, err := yamldoc.Text(pyprojectFile, data)
	if err != nil {
		return p, err
	}
	err = toml.Unmarshal([]byte(text), &p)
	name := pyprojectFile
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		name = fmt.Sprintf("%s:%d", name, line)
	}
	if err != nil {
		return p, fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return p, nil
}

// addPyproject adds the dependencies in pyproject.toml, as the project's own tool gives them.
func (d *dependencies) addPyproject(ctx context.Context, p part) error {
	dir := d.repo.abs(d.dir)
	project, err := readPyproject(dir)
	if err != nil {
		return err
	}
	var lock pydeps.Lock
	switch chooseTool(p.plugin, dir, project) {
	case "poetry":
		args := poetryArguments(p)
		if err := p.Err(); err != nil {
			return err
		}
		d.PipArguments = p.Get("poetry-pip-extra-args").Texts()
		lock, err = d.tools.Poetry(ctx, dir, args)
	case "uv":
		request := pylock.UVProject{
			Dir: dir, Extras: p.Get("uv-extras").Texts(), Groups: p.Get("uv-groups").Texts(),
			OldestPython: project.oldestPython(),
		}
		if project.needsNothing() && request.Extras == nil && request.Groups == nil {
			return nil // so uv need not be installed
		}
		lock, err = d.tools.UV(ctx, request)
	default:
		if slices.Contains(project.Project.Dynamic, "dependencies") {
			return errors.New(pyprojectFile + ": dynamic dependencies need a lock file, or a requirements.txt")
		}
		d.Requirements = append(d.Requirements, project.Project.Dependencies...)
		return nil
	}
	if err != nil {
		return err
	}
	return d.addLock(ctx, lock)
}

// chooseTool returns uv, poetry, or "" for a project that has no lock and no sources of its own.
func chooseTool(plugin, dir string, project pyproject) string {
	switch {
	case plugin == "uv" || plugin == "poetry":
		return plugin
	case onDisk(dir, "uv.lock"):
		return "uv"
	case onDisk(dir, "poetry.lock") || project.Tool.Poetry != nil:
		return "poetry"
	}
	// A workspace's sources apply to its members, and pip would look for those names on its index.
	if _, found := findAbove(dir, func(dir string) bool {
		enclosing, err := readPyproject(dir)
		return err == nil && (enclosing.Tool.UV != nil || onDisk(dir, "uv.toml"))
	}); found {
		return "uv"
	}
	return ""
}

func (p pyproject) needsNothing() bool {
	return p.Project.Dependencies != nil && len(p.Project.Dependencies) == 0 &&
		p.Groups == nil && p.BuildSystem == nil && p.Tool.UV == nil
}

var lowerBound = regexp.MustCompile(`[>~=]=\s*(3\.\d+)`)

func (p pyproject) oldestPython() string {
	if match := lowerBound.FindStringSubmatch(p.Project.RequiresPython); match != nil {
		return match[1]
	}
	return "3.10" // as on Ubuntu 22.04
}

var outputOption = regexp.MustCompile(`^(-[ofCP]|--(output|format|directory|project)(=|$))`)

// poetryArguments returns the part's arguments for "poetry export".
func poetryArguments(p part) (args []string) {
	for _, group := range p.Get("poetry-with").Texts() {
		args = append(args, "--with="+group)
	}
	extra := p.Get("poetry-export-extra-args")
	for _, arg := range extra.Texts() {
		switch {
		case outputOption.MatchString(arg):
			extra.Failf("%q changes what is exported or where to"+packAdvice, arg)
		case arg == "--without-hashes" || arg == "--without-urls" || arg == "--with-credentials":
			// The packages are the same. Their sources and hashes are always kept, and credentials never.
		default:
			args = append(args, arg)
		}
	}
	return args
}

// addLock adds locked packages, and the files of those that are in the repository.
func (d *dependencies) addLock(ctx context.Context, lock pydeps.Lock) error {
	lock.Packages = slices.DeleteFunc(lock.Packages, func(p pydeps.Package) bool {
		// Installing the project would make each edit of its code a new environment.
		return len(p.Sources) == 1 && p.Sources[0].Path == d.repo.abs(d.dir) && !d.hasOwnPackage()
	})
	var unhashed []string
	for _, p := range lock.Packages {
		hashed := p.Sources != nil || p.Hashes != nil
		for i, source := range p.Sources {
			if source.Path == "" {
				hashed = hashed && (source.Hashes != nil || strings.HasPrefix(source.URL, "git+"))
				continue
			}
			name, err := d.repo.resolve(source.Path)
			if err != nil {
				return fmt.Errorf("the locked package at %s %w", source.Path, err)
			}
			if p.Sources[i].Path, err = filepath.Rel(d.dir, name); err != nil {
				return err
			}
			if err := d.addInput(ctx, name); err != nil {
				return err
			}
		}
		if !hashed {
			unhashed = append(unhashed, p.Name)
		}
	}
	if unhashed != nil {
		d.repo.warnf("the lock has no SHA-2 hashes for %s, so those downloads are not checked",
			strings.Join(unhashed, ", "))
	}
	if len(lock.Packages) > 0 {
		d.Lock = lock
	}
	return nil
}

// hasOwnPackage reports whether the charm has a Python package that is not on PYTHONPATH.
func (d *dependencies) hasOwnPackage() bool {
	return slices.ContainsFunc(d.tree.names(), func(name string) bool {
		return path.Base(name) == "__init__.py" && !within(name, "src") && !within(name, "lib")
	})
}

// asRequirements returns a lock as a requirements file with hashes, if it can be one.
func asRequirements(lock pydeps.Lock) (string, bool) {
	var text strings.Builder
	for _, p := range lock.Packages {
		hashes := slices.Clone(p.Hashes)
		for _, source := range p.Sources {
			if source.Path != "" {
				return "", false
			}
			hashes = append(hashes, source.Hashes...)
		}
		if p.Version == "" || hashes == nil {
			return "", false
		}
		text.WriteString(p.Name + "==" + p.Version)
		if p.Marker != "" {
			text.WriteString(" ; " + p.Marker)
		}
		text.WriteString(" --hash=" + strings.Join(hashes, " --hash=") + "\n")
	}
	return text.String(), true
}
