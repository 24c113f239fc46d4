// Package pydeps installs the Python dependencies of a charm that was packed
// from source, on the machine that runs it.
//
// Each set of dependencies is installed once, into a cache entry that is named
// after the interpreter and the content of the requirements. An entry appears by
// a rename and never changes, so units share it by a link and read it with no lock.
package pydeps

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/plenum-agents/plenum/internal/base/files"
)

const (
	// SpecFile is the file in a charm that holds its Spec, as JSON.
	SpecFile = ".plenum-python.json"
	// LinkName is the link that Install makes in a charm. It leads to a
	// directory for PYTHONPATH, in which bin/python is the interpreter.
	LinkName = "venv"
)

// Spec says what to install. Its paths are relative to the charm.
type Spec struct {
	Requirements     []string `json:"requirements,omitempty"`
	RequirementFiles []string `json:"requirement-files,omitempty"`
	ConstraintFiles  []string `json:"constraint-files,omitempty"`
	// Inputs are all the files of the charm that pip will read.
	Inputs []string `json:"inputs,omitempty"`
}

// Config says where and how to install.
type Config struct {
	CharmDir string
	CacheDir string                           // may be shared between processes
	Env      []string                         // added to this process's environment, for pip
	Logf     func(format string, args ...any) // optional

	// MayUseApt lets Install get Python and pip from apt, if the machine lacks them.
	MayUseApt bool
}

// Install gives the unpacked charm its dependencies. It does nothing for a charm
// that was not packed from source, and starts no process if they are cached.
func Install(ctx context.Context, cfg Config) error {
	data, err := os.ReadFile(filepath.Join(cfg.CharmDir, SpecFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var spec Spec
	if err == nil {
		err = json.Unmarshal(data, &spec)
	}
	if err == nil {
		err = install(ctx, cfg, spec)
	}
	if _, missing := errors.AsType[missingError](err); missing && cfg.MayUseApt && hasApt() {
		if err = aptInstallPip(ctx, cfg); err == nil {
			err = install(ctx, cfg, spec)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot install the charm's Python dependencies: %w", err)
	}
	return nil
}

func install(ctx context.Context, cfg Config, spec Spec) (err error) {
	if cfg.CacheDir == "" {
		return errors.New("no cache directory given")
	}
	if cfg.CacheDir, err = filepath.Abs(cfg.CacheDir); err != nil {
		return err
	}
	if err := os.MkdirAll(cfg.CacheDir, 0o755); err != nil {
		return err
	}
	python, err := findPython(ctx, cfg.CacheDir)
	if err != nil {
		return err
	}
	digest, err := spec.digest(cfg.CharmDir, python)
	if err != nil {
		return err
	}
	entry := filepath.Join(cfg.CacheDir, fmt.Sprintf("%s-%x", python.Tag, digest[:16]))
	if !exists(entry) {
		if err := build(ctx, cfg, spec, python, entry); err != nil {
			return err
		}
	}
	return link(entry, filepath.Join(cfg.CharmDir, LinkName))
}

// digest hashes everything that determines a cache entry's content.
func (s Spec) digest(charmDir string, python interpreter) ([]byte, error) {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q", python.Executable, s)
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

// build makes a cache entry, unless another process does so first.
func build(ctx context.Context, cfg Config, spec Spec, python interpreter, entry string) error {
	lock := flock.New(entry + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	if exists(entry) {
		return nil
	}

	// Only a build that crashed leaves a work directory. Its pip may still be writing there, so
	// removing it may fail, and each build uses a subdirectory of its own.
	work := entry + ".work"
	_ = os.RemoveAll(work)
	defer os.RemoveAll(work)
	if err := os.MkdirAll(work, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(work, "")
	if err != nil {
		return err
	}
	target := filepath.Join(scratch, "packages")
	if len(spec.Requirements)+len(spec.RequirementFiles) > 0 {
		if err := runPip(ctx, cfg, spec, python, target); err != nil {
			return err
		}
	}
	if err := link(python.Executable, filepath.Join(target, "bin", "python")); err != nil {
		return err
	}
	// An entry is trusted for ever, so a power cut must not leave half of one.
	return files.Rename(target, entry)
}

// link makes path a link to target, whatever was there.
func link(target, path string) error {
	if current, err := os.Readlink(path); err == nil && current == target {
		return nil
	}
	if err := errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return files.ScratchSymlink(target, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
