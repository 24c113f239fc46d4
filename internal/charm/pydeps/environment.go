package pydeps

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

//go:embed environment.py
var environmentScript []byte

// makeEnvironment makes a virtual environment at venv, and installs spec into it.
func makeEnvironment(ctx context.Context, cfg Config, spec Spec, python interpreter, venv, scratch string) error {
	data, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	work, err := os.OpenRoot(scratch)
	if err != nil {
		return err
	}
	defer work.Close()
	//nolint:forbidigo // scratch files, which only this build reads
	err = errors.Join(work.WriteFile("spec.json", data, 0o600), work.WriteFile("main.py", environmentScript, 0o600))
	if err != nil {
		return err
	}
	dir := cfg.CharmDir
	if spec.Version > 0 {
		// Building a package leaves files in its directory, which would get into the next revision's build.
		dir = filepath.Join(scratch, "inputs", spec.Dir)
		if err := copyInputs(cfg.CharmDir, spec, work); err != nil {
			return err
		}
	}
	if len(spec.Requirements)+len(spec.RequirementFiles)+len(spec.Lock.Packages) > 0 {
		cfg.logf("installing Python dependencies with %s", python.Executable)
	}
	// Temporary files go in scratch, and are removed with it after a crash.
	env := append([]string{"TMPDIR=" + scratch}, cfg.Env...)
	output, err := run(ctx, dir, env, python.Executable, filepath.Join(scratch, "main.py"), venv)
	switch {
	case err == nil:
		return nil
	case strings.HasSuffix(lastLines(output, 1), "No module named pip"):
		return missingError(python.Executable + " has no pip; install python3-pip")
	default:
		return fmt.Errorf("pip failed: %w", err)
	}
}

func copyInputs(charmDir string, spec Spec, work *os.Root) error {
	for _, name := range spec.Inputs {
		if err := copyInput(charmDir, name, work); err != nil {
			return err
		}
	}
	return work.MkdirAll(filepath.Join("inputs", spec.Dir), 0o755)
}

func copyInput(charmDir, name string, work *os.Root) error {
	from, err := os.OpenInRoot(charmDir, name)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	name = filepath.Join("inputs", name)
	if err := work.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	//nolint:forbidigo // a scratch file, which only this build reads
	to, err := work.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
