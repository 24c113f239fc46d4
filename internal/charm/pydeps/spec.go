package pydeps

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// SpecVersion is the newest version of Spec. A Spec with no version is the first.
const SpecVersion = 2

// Spec says what to install.
type Spec struct {
	Version int `json:"version,omitempty"`

	Requirements []string `json:"requirements,omitempty"`
	// RequirementFiles are not installed if there are locked packages. They then repeat the lock, for
	// agents that know only the first version.
	RequirementFiles []string `json:"requirement-files,omitempty"`
	ConstraintFiles  []string `json:"constraint-files,omitempty"`
	PipArguments     []string `json:"pip-arguments,omitempty"`
	Lock             Lock     `json:"lock,omitzero"`

	// Inputs are all the files that pip will read, relative to the charm.
	Inputs []string `json:"inputs,omitempty"`
	// Dir is the directory in the charm that all other paths are relative to.
	Dir string `json:"dir,omitempty"`
}

// Lock is a complete set of packages, for every platform. Nothing in it is resolved again.
type Lock struct {
	// Python is a version specifier for the Pythons that the lock covers.
	Python string `json:"python,omitempty"`
	// PythonInMarkers says that each package's marker holds those Pythons instead.
	PythonInMarkers bool      `json:"python-in-markers,omitempty"`
	Packages        []Package `json:"packages,omitempty"`
}

// Package is a locked package.
type Package struct {
	Name    string `json:"name,omitempty"` // a directory may have none
	Version string `json:"version,omitempty"`
	Marker  string `json:"marker,omitempty"`
	// Sources are the only places that the package may come from. The machine takes the wheel that
	// suits it best, or else the source that is not a wheel.
	Sources []Source `json:"sources,omitempty"`
	// Hashes are for a package with no sources, which comes from the machine's default index.
	Hashes []string `json:"hashes,omitempty"`
}

// Source is a wheel, an archive, a directory or a commit. It has either a URL or a path.
type Source struct {
	URL          string   `json:"url,omitempty"`
	Path         string   `json:"path,omitempty"`
	Subdirectory string   `json:"subdirectory,omitempty"`
	Hashes       []string `json:"hashes,omitempty"` // as in sha256:0123
}

func readSpec(charmDir string) (Spec, error) {
	var spec Spec
	data, err := os.ReadFile(filepath.Join(charmDir, SpecFile))
	if err != nil {
		return spec, err
	}
	err = json.Unmarshal(data, &spec)
	if spec.Version > SpecVersion {
		return spec, fmt.Errorf("%s has version %d, and this agent reads up to %d; upgrade the model",
			SpecFile, spec.Version, SpecVersion)
	}
	return spec, err
}

// digest hashes everything that determines a cache entry's content.
func (s Spec) digest(charmDir string, python interpreter) ([]byte, error) {
	sum := sha256.New()
	if s.Version == 0 {
		// This form finds the entries that earlier agents made.
		fmt.Fprintf(sum, "%q {%q %q %q %q}",
			python.Executable, s.Requirements, s.RequirementFiles, s.ConstraintFiles, s.Inputs)
	} else {
		fmt.Fprintf(sum, "%q ", python.Executable)
		if err := json.NewEncoder(sum).Encode(s); err != nil {
			return nil, err
		}
	}
	for _, name := range s.Inputs {
		f, err := os.OpenInRoot(charmDir, name)
		if err != nil {
			return nil, err
		}
		size, err := io.Copy(sum, f)
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		fmt.Fprintf(sum, "\n%d\n", size)
	}
	return sum.Sum(nil), nil
}
