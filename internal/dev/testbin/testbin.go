// Package testbin builds the programs that tests run, once for all the tests of a checkout.
//
// Each build has a lasting directory under bin/tests. Test processes take turns to run go build on
// it, and go build links nothing while the programs there are up to date.
package testbin

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/gofrs/flock"

	"github.com/plenum-agents/plenum/internal/version"
)

const (
	client = "./cmd/plenum"
	daemon = "./cmd/plenumd"
	hook   = "./cmd/plenum-hook"
)

// startDir is read before a test can change the working directory.
var startDir, _ = os.Getwd()

// Source returns a path in the checkout. It finds the checkout from the working directory, because
// -trimpath takes the paths of source files out of the program.
func Source(elem ...string) string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "dev", "testbin")); err == nil {
			return filepath.Join(dir, filepath.Join(elem...))
		}
	}
	panic(fmt.Sprintf("the working directory %q is not in a checkout of Plenum", startDir))
}

// DependOnSource makes go test discard the test's cached result when anything at or under the given
// paths of the checkout changes. go test sees the files that a test opens, but not the files that a go
// command reads for the test.
func DependOnSource(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		err := filepath.WalkDir(Source(path), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Hook returns the path of plenum-hook, for tests that need no other program.
func Hook() (string, error) {
	dir, err := update("hook", func(dir string) error { return Build(dir, hook) })
	return filepath.Join(dir, "plenum-hook"), err
}

// Current returns a directory with the three programs. If the test runs under the race
// detector, so does plenumd.
func Current() (dir string, err error) {
	race := RaceFlags()
	if race == nil {
		return WithVersion(version.Current)
	}
	return update("race", func(dir string) error {
		if err := Build(dir, client, hook); err != nil {
			return err
		}
		args := slices.Concat([]string{"build", "-C", Source(), "-o", dir + "/", "-ldflags=-w"}, race, []string{daemon})
		return run(exec.Command("go", args...))
	})
}

// RaceFlags returns nil unless the running test has the race detector. Then it returns the build
// flags with which a go command can reuse the packages that were compiled for the test.
func RaceFlags() []string {
	info, _ := debug.ReadBuildInfo()
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return nil
	}
	flags := []string{"-race"}
	for _, setting := range info.Settings {
		if setting.Key == "-gcflags" {
			flags = append(flags, "-gcflags="+setting.Value)
		}
	}
	return flags
}

// WithVersion returns a directory with the three programs, built from the checkout to report
// the given version. They are static, and have no race detector.
func WithVersion(v string) (dir string, err error) {
	ldflags := "-ldflags=-w -X github.com/plenum-agents/plenum/internal/version.Current=" + v
	return update("as-"+v, func(dir string) error { return Build(dir, ldflags, client, daemon, hook) })
}

// Build builds static programs of the checkout into dir. The arguments are those of go build.
func Build(dir string, args ...string) error { return buildFrom(Source(), dir, args...) }

func buildFrom(source, dir string, args ...string) error {
	cmd := exec.Command("go", append([]string{"build", "-C", source, "-o", dir + "/"}, args...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return run(cmd)
}

// update runs build on a directory under bin/tests, while holding that directory's lock.
func update(name string, build func(dir string) error) (dir string, err error) {
	dir = Source("bin", "tests", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	return dir, build(dir)
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot run %s: %w\n%s", cmd, err, output)
	}
	return nil
}
