// Package pydeps makes the virtual environment of a charm that was packed from
// source, on the machine that runs it.
//
// Each set of dependencies is installed once, into a cache entry that is named
// after the interpreter and the content of the requirements. A finished entry never
// changes, so units share it by a link and read it with no lock.
package pydeps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
)

const (
	// SpecFile is the file in a charm that holds its Spec, as JSON.
	SpecFile = ".plenum-python.json"
	// LinkName is the link that Install makes in a charm. It leads to a virtual
	// environment, which also works as a directory for PYTHONPATH.
	LinkName = "venv"
)

// Config says where and how to install.
type Config struct {
	CharmDir string
	CacheDir string                           // may be shared between processes
	Env      []string                         // added to this process's environment, for pip
	Logf     func(format string, args ...any) // optional

	// MayUseApt lets Install get Python and pip from apt, if the machine lacks them.
	MayUseApt bool
}

func (cfg Config) logf(format string, args ...any) {
	if cfg.Logf != nil {
		cfg.Logf(format, args...)
	}
}

// Install gives the unpacked charm its dependencies, and prunes the cache. It does nothing
// for a charm that was not packed from source, and starts no process if they are cached.
func Install(ctx context.Context, cfg Config) error {
	spec, err := readSpec(cfg.CharmDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = InstallSpec(ctx, cfg, spec)
	}
	if err != nil {
		return fmt.Errorf("cannot install the charm's Python dependencies: %w", err)
	}
	return nil
}

// InstallSpec is Install for a directory that has no SpecFile.
func InstallSpec(ctx context.Context, cfg Config, spec Spec) error {
	err := install(ctx, cfg, spec)
	if _, missing := errors.AsType[missingError](err); missing && cfg.MayUseApt && hasApt() {
		if err = aptInstallPip(ctx, cfg); err == nil {
			err = install(ctx, cfg, spec)
		}
	}
	return err
}

func install(ctx context.Context, cfg Config, spec Spec) (err error) {
	if cfg.CacheDir == "" {
		return errors.New("no cache directory given")
	}
	if cfg.CacheDir, err = filepath.Abs(cfg.CacheDir); err != nil {
		return err
	}
	if cfg.CharmDir, err = filepath.Abs(cfg.CharmDir); err != nil {
		return err
	}
	if err := os.MkdirAll(cfg.CacheDir, 0o755); err != nil {
		return err
	}
	// Local machines reach one cache through links of their own. An environment holds its own path,
	// which must outlast the machine that built it.
	if cfg.CacheDir, err = filepath.EvalSymlinks(cfg.CacheDir); err != nil {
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
	e := entry(filepath.Join(cfg.CacheDir, fmt.Sprintf("%s-%x", python.Tag, digest[:16])))
	err = e.use(ctx, cfg, filepath.Join(cfg.CharmDir, LinkName), func(venv, scratch string) error {
		return makeEnvironment(ctx, cfg, spec, python, venv, scratch)
	})
	if err := prune(cfg.CacheDir); err != nil {
		cfg.logf("cannot prune the cache of Python dependencies: %v", err)
	}
	return err
}

// link makes path a link to target, whatever was there.
func link(target, path string) error {
	if linksTo(path, target) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return files.ScratchSymlink(target, path)
}

func linksTo(path, target string) bool {
	current, err := os.Readlink(path)
	return err == nil && current == target
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
