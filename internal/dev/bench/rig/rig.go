// Package rig is what the benchmarks of the whole system share: the real binaries with a
// home of their own, measurements of an agent's memory and CPU time, and the table of results.
package rig

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/plenum-agents/plenum/internal/dev/testbin"
)

// Rig is a scratch directory with the binaries and $PLENUM_HOME.
type Rig struct{ dir string }

// Main builds the binaries and runs a benchmark. Then it destroys all that the benchmark made.
func Main(measure func(context.Context, Rig) error) {
	log.SetFlags(0)
	if err := run(measure); err != nil {
		log.Fatal(err)
	}
}

func run(measure func(context.Context, Rig) error) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var r Rig
	if r.dir, err = os.MkdirTemp("", "plenum-bench-"); err != nil {
		return err
	}
	if err = testbin.Build(r.Path("bin"), "./cmd/..."); err == nil {
		err = measure(ctx, r)
	}
	if failure := r.Destroy(context.Background()); failure != nil {
		return errors.Join(err, failure)
	}
	return errors.Join(err, os.RemoveAll(r.dir))
}

// Path returns a path in the scratch directory.
func (r Rig) Path(name string) string { return filepath.Join(r.dir, name) }

// Bootstrap starts the controller "local".
func (r Rig) Bootstrap(ctx context.Context) error {
	return r.Run(ctx, "bootstrap", "local", "--config", "api-port=0", "--config", "allow-root=true")
}

// Destroy destroys every controller.
func (r Rig) Destroy(ctx context.Context) (err error) {
	controllers, _ := os.ReadDir(r.Path("home/controllers")) // there may be none
	for _, entry := range controllers {
		failure := r.Run(ctx, "destroy-controller", entry.Name(), "--no-prompt", "--destroy-all-models", "--force")
		err = errors.Join(err, failure)
	}
	return err
}

// Run runs plenum.
func (r Rig) Run(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, r.Path("bin/plenum"), args...)
	cmd.Env = append(os.Environ(), "PLENUM_HOME="+r.Path("home"), "CHARMHUB_URL="+r.Path("hub"))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot run plenum %.200s: %w\n%.2000s", strings.Join(args, " "), err, output)
	}
	return nil
}

// Do is Run, and then waits for the model to settle.
func (r Rig) Do(ctx context.Context, args ...string) error {
	if err := r.Run(ctx, args...); err != nil {
		return err
	}
	return r.Wait(ctx)
}

// Wait waits for the model to settle.
func (r Rig) Wait(ctx context.Context) error { return r.Run(ctx, "wait", "--timeout", "30m") }

// Write writes files in the scratch directory.
func (r Rig) Write(files map[string]string) (err error) {
	for name, text := range files {
		path := r.Path(name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700))
	}
	return err
}
