package e2etest

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/dev/seed"
)

var allInterruptions = flag.Bool("all-interruptions", false,
	"interrupt every command at every step, and not only a sample")

// Trial is one run of a command, from a state in which it has work to do.
type Trial struct {
	*Controller
	Args []string

	// Check fails the test unless the work has been done exactly once.
	Check func()

	// Interrupted, if set, checks the state after the command was interrupted by the given signal.
	Interrupted func(syscall.Signal)
}

// Scenario sets up what a command needs, and returns a function that prepares each trial of it.
type Scenario func(t *testing.T) (next func() Trial)

// Interruptions checks that commands finish their work when they are interrupted and run again. It learns each
// command's steps from one whole run, so a new call or [wrench.Step] joins the matrix by itself. Unless
// -all-interruptions is given, it takes a sample of the scenarios, and one step and signal for each.
func Interruptions(t *testing.T, sample int, scenarios map[string]Scenario) {
	names := natural.Keys(scenarios)
	if !*allInterruptions {
		seed.Rand(t).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		names = names[:min(sample, len(names))]
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			next := scenarios[name](t)
			cases := interruptionsOf(next())
			if !*allInterruptions {
				cases = cases[seed.Rand(t).IntN(len(cases)):][:1]
			}
			for _, at := range cases {
				trial := next()
				t.Logf("signal %q at %s", at.signal, at.step)
				if finished := trial.interrupt(at); !finished {
					if trial.Interrupted != nil {
						trial.Interrupted(at.signal)
					}
					trial.Run(trial.Args...)
				}
				trial.Check()
			}
		})
	}
}

type interruption struct {
	step   string
	signal syscall.Signal
}

// interruptionsOf runs a trial to its end, and returns each step that it reached with each signal.
func interruptionsOf(trial Trial) (cases []interruption) {
	dir := wrench.Dir(trial.Home)
	defer os.RemoveAll(dir)
	trial.must(os.MkdirAll(dir, 0o700))
	path := filepath.Join(dir, wrench.TraceFile)
	trial.must(os.WriteFile(path, nil, 0o600))
	trial.Run(trial.Args...)
	trace, err := os.ReadFile(path)
	trial.must(errors.Join(err, os.RemoveAll(dir)))
	trial.Check()
	for step := range strings.FieldsSeq(string(trace)) {
		// A third time through a loop is like the second.
		if _, count, _ := strings.Cut(step, "."); count == "" || count == "2" {
			cases = append(cases, interruption{step, syscall.SIGINT}, interruption{step, syscall.SIGKILL})
		}
	}
	if len(cases) == 0 {
		trial.t.Fatalf("plenum %s has no steps", trial.Args[0])
	}
	return cases
}

// interrupt runs the command up to a step, and signals it there. It reports whether the command succeeded anyway,
// as it does if it needs fewer turns of a loop this time.
func (trial Trial) interrupt(at interruption) (finished bool) {
	defer os.RemoveAll(wrench.Dir(trial.Home))
	held := Wrench(trial.t, trial.Home, at.step, "hold")
	var output bytes.Buffer
	cmd := trial.Command(trial.t.Context(), "plenum", trial.Args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	trial.must(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	signalled := false
	Eventually(trial.t, func() error {
		if len(ended) > 0 {
			return nil
		}
		if _, err := os.Stat(held.path + ".reached"); err == nil && !signalled {
			trial.must(cmd.Process.Signal(at.signal))
			signalled = true
		}
		return fmt.Errorf("plenum %s has not ended (signalled: %v)", trial.Args[0], signalled)
	})
	err := <-ended
	if err != nil && !signalled {
		trial.t.Fatalf("plenum %s failed before it was interrupted: %v\n%s", trial.Args[0], err, &output)
	}
	if err == nil {
		trial.t.Log("the command succeeded all the same")
	}
	return err == nil
}
