// Command hook measures a hook tool call against the start of an empty Go program.
//
// It builds both, and runs itself as a real hook that times them in turn, so that
// the load on the machine affects both equally. Run it inside the module.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/tools"
)

const (
	target = 2.0

	// callsVar is set only in the hook.
	callsVar = "BENCH_CALLS"
)

func main() {
	log.SetFlags(0)
	calls := flag.Uint("calls", 1000, "how many times to run each program")
	flag.Parse()
	var err error
	if n, parseErr := strconv.Atoi(os.Getenv(callsVar)); parseErr == nil {
		err = measure(n)
	} else {
		err = runAsHook(max(*calls, 1))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func runAsHook(calls uint) error {
	dir, err := os.MkdirTemp("", "plenum-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := prepare(dir); err != nil {
		return err
	}
	logging := loggo.NewContext(loggo.WARNING)
	runner := hook.Runner{
		Unit: "bench/0", CharmDir: dir, Logging: logging, ToolNames: tools.Names(),
		ToolsDir: filepath.Join(dir, "tools"), Binary: filepath.Join(dir, "plenum-hook"),
	}
	result, err := runner.Run(context.Background(), hook.Job{
		Hook: "install",
		Env:  []string{fmt.Sprint(callsVar, "=", calls)},
		Tools: tools.NewContext(tools.Config{
			Unit: api.Unit{Name: runner.Unit}, Logging: logging,
			Relations: []tools.Relation{{ID: 1, Endpoint: "db"}},
		}),
	})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("the hook failed: %s", result.Stderr)
	}
	os.Stdout.Write(result.Stdout)
	return err
}

// prepare makes dir a charm whose dispatch is this program, with the two binaries in it.
func prepare(dir string) error {
	empty := filepath.Join(dir, "empty.go")
	if err := os.WriteFile(empty, []byte("package main\n\nfunc main() {}\n"), 0o600); err != nil {
		return err
	}
	for _, source := range []string{empty, "github.com/plenum-agents/plenum/cmd/plenum-hook"} {
		build := exec.Command("go", "build", "-o", dir, source)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot build %s: %w\n%s", source, err, output)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return os.Symlink(self, filepath.Join(dir, "dispatch"))
}

func measure(calls int) error {
	programs := [2][]string{{"./empty"}, {"relation-ids", "db", "--format=json"}}
	var times [2][]time.Duration
	for range calls {
		for i, argv := range programs {
			cmd := exec.Command(argv[0], argv[1:]...)
			began := time.Now()
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("cannot run %s: %w", argv[0], err)
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	empty, tool := median(times[0]), median(times[1])
	ratio, verdict := float64(tool)/float64(empty), "met"
	if ratio > target {
		verdict = "MISSED"
	}
	fmt.Printf("hook tool call %v, empty Go program %v (medians of %d)\n", tool, empty, calls)
	fmt.Printf("ratio %.2f, target at most %.0f: %s\n", ratio, target, verdict)
	return nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2].Round(time.Microsecond)
}
