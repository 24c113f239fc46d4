// Package e2etest runs the real binaries, each test with a controller of its own.
package e2etest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// patience is how long a test waits for anything. It is generous, since only a failing test spends it.
const patience = 2 * time.Minute

// binDir has the binaries, once Main has built them.
var binDir string

// binVariable passes binDir to a test that runs itself again, in namespaces.
const binVariable = "PLENUM_E2E_BIN"

// Main is the TestMain of a package that uses this one.
func Main(m *testing.M) {
	if binDir = os.Getenv(binVariable); binDir != "" {
		os.Exit(m.Run())
	}
	var err error
	if binDir, err = os.MkdirTemp("", "plenum-bin-"); err == nil {
		err = errors.Join(Build(binDir), os.Setenv(binVariable, binDir))
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

// Build builds the three programs into dir.
func Build(dir string) error {
	builds := [][]string{{"./cmd/plenum", "./cmd/plenum-hook", "./cmd/plenumd"}}
	if raceEnabled {
		builds = [][]string{{"./cmd/plenum", "./cmd/plenum-hook"}, {"-race", "./cmd/plenumd"}}
	}
	for _, args := range builds {
		cmd := exec.Command("go", append([]string{"build", "-o", dir + "/"}, args...)...)
		cmd.Dir = Source()
		if args[0] != "-race" {
			cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		}
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot build the binaries: %w\n%s", err, output)
		}
	}
	return nil
}

// Binary returns the path of one of the programs.
func Binary(name string) string { return filepath.Join(binDir, name) }

// Source returns a path in the checkout.
func Source(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", "..", filepath.Join(elem...))
}

// Eventually waits until check returns nil, for what no command can wait for.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for range time.Tick(20 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
	}
}
