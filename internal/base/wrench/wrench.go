// Package wrench switches on faults at named points in an agent, to test
// how the agent handles failures.
//
// It is off unless the agent was started with PLENUM_WRENCH=1. Then a file
// DATA-DIR/wrench/POINT says what happens at that point:
//
//	hold   wait there until the file is removed or changed
//	fail   return an error
//	crash  remove the file, and die as if by kill -9
//
// The agent makes the file POINT.reached whenever it gets to a point with a fault.
//
// For the client, and for the commands of plenumd that it runs, DATA-DIR is $PLENUM_HOME.
package wrench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// Variable is the environment variable that enables the wrench.
const Variable = "PLENUM_WRENCH"

const pollInterval = 20 * time.Millisecond

// faults is the directory of the fault files, or nil while the wrench is off. It is global
// because a crash affects the whole process.
var faults atomic.Pointer[string]

// Init enables the wrench for the agent in dataDir, if the environment asks for it.
func Init(dataDir string) {
	if os.Getenv(Variable) == "1" {
		faults.Store(new(Dir(dataDir)))
	} else {
		faults.Store(nil)
	}
}

// Enabled reports whether the agent is under test.
func Enabled() bool { return faults.Load() != nil }

// Dir returns the directory of an agent's faults.
func Dir(dataDir string) string { return filepath.Join(dataDir, "wrench") }

// At carries out the fault that is set for a point, if there is one.
func At(ctx context.Context, point string) error {
	dir := faults.Load()
	if dir == nil {
		return nil
	}
	path := filepath.Join(*dir, point)
	for {
		text, _ := os.ReadFile(path)
		fault := strings.TrimSpace(string(text))
		if fault == "" {
			return nil
		}
		if err := os.WriteFile(path+".reached", nil, 0o600); err != nil {
			return err
		}
		switch fault {
		case "hold":
		case "fail":
			return fmt.Errorf("wrench in the works at %s", point)
		case "crash":
			crash(path)
		default:
			return fmt.Errorf("%s contains %q; expected hold, fail or crash", path, fault)
		}
		if err := sleep.For(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func crash(path string) {
	_ = os.Remove(path) // if this fails, the next start crashes too, which a test notices
	self, _ := os.FindProcess(os.Getpid())
	_ = self.Kill()
	select {}
}
