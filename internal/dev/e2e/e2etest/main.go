// Package e2etest runs the real programs, and gives each test a controller.
package e2etest

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/dev/testbin"
)

// waitTimeout is how long a test waits for anything. It is generous, since only a failing test waits that long.
const waitTimeout = 2 * time.Minute

// binDir has the programs, once Main has built them.
var binDir string

// binVariable passes binDir to a test that runs itself again in namespaces, where it cannot build.
const binVariable = "PLENUM_E2E_BIN"

// Main is the TestMain of a package of end-to-end tests. With -short it runs none of them.
func Main(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("-short leaves out the end-to-end tests")
		return
	}
	if binDir = os.Getenv(binVariable); binDir == "" {
		var err error
		if binDir, err = testbin.Current(); err != nil {
			log.Fatal(err)
		}
		if err := os.Setenv(binVariable, binDir); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
	if err := idle.destroyAll(); err != nil {
		log.Fatalf("cannot clean up after the tests that shared controllers: %v", err)
	}
}

// Binary returns the path of one of the programs.
func Binary(name string) string { return filepath.Join(binDir, name) }

// WithVersion returns a directory with today's programs, built to report the given version.
func WithVersion(t testing.TB, version string) string {
	t.Helper()
	dir, err := testbin.WithVersion(version)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Release returns the path of the plenumd that WithVersion builds.
func Release(t testing.TB, version string) string {
	t.Helper()
	return filepath.Join(WithVersion(t, version), "plenumd")
}

// Source returns a path in the checkout.
func Source(elem ...string) string { return testbin.Source(elem...) }

// Eventually waits until check returns nil. It is for conditions that no command can wait for.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for range time.Tick(20 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", waitTimeout, err)
		}
	}
}
