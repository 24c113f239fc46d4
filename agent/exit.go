package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/engine"
)

// The exit codes that tell the supervisor of an agent what to do next.
const (
	ExitTerminate = 80 // never start it again
	ExitReboot    = 81 // reboot the machine
	ExitRestart   = 82 // start it again now
)

// A worker ends its agent on purpose by returning one of these, wrapped or not.
// They are fatal to any engine. If workers return several, the first here wins, and
// all outrank other fatal errors.
var (
	// ErrTerminate says that the agent's entity is dead.
	ErrTerminate error = &engine.FatalError{Err: errors.New("the agent must end for good"), ExitCode: ExitTerminate}

	// ErrReboot says that the machine must reboot.
	ErrReboot error = &engine.FatalError{Err: errors.New("the machine must reboot"), ExitCode: ExitReboot}

	// ErrRestart says that the agent must start again, as after an upgrade.
	ErrRestart error = &engine.FatalError{Err: errors.New("the agent must restart"), ExitCode: ExitRestart}
)

// exitRequests has the sentinels, from the lowest priority to the highest.
var exitRequests = []error{ErrRestart, ErrReboot, ErrTerminate}

// exitRequest returns the highest-priority sentinel in err, or nil.
func exitRequest(err error) error {
	for _, sentinel := range slices.Backward(exitRequests) {
		if errors.Is(err, sentinel) {
			return sentinel
		}
	}
	return nil
}

// worstError returns the error with the higher priority. On a tie it returns the earlier
// error, which is nearer to the root cause.
func worstError(latest, earlier error) error {
	priority := func(err error) int { return slices.Index(exitRequests, exitRequest(err)) }
	if earlier == nil || priority(latest) > priority(earlier) {
		return latest
	}
	return earlier
}

// isCrash reports whether an agent that ended with err failed, rather than exited on purpose.
func isCrash(err error) bool {
	_, stuck := errors.AsType[*engine.StuckError](err)
	return stuck || (err != nil && exitRequest(err) == nil)
}

// ExitCode returns the status that a program should end with after [Run]: 0 for nil,
// the code of a sentinel or of an [engine.FatalError], and otherwise 1.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if sentinel := exitRequest(err); sentinel != nil {
		err = sentinel
	}
	// The system keeps one byte, so 256 would pass for success.
	if fatal, ok := errors.AsType[*engine.FatalError](err); ok && fatal.ExitCode > 0 && fatal.ExitCode < 256 {
		return fatal.ExitCode
	}
	return 1
}

// Main is a whole main function. It calls [Run], prints any error to stderr, and
// exits with its [ExitCode].
func Main(opts Options) {
	err := Run(context.Background(), opts)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", opts.withDefaults().Name, err)
	}
	os.Exit(ExitCode(err))
}

// withStopError joins any errors of the shutdown to the engine's error.
func withStopError(err, stopErr error) error {
	if stopErr == nil {
		return err
	}
	return errors.Join(err, stopErr)
}

// attribute adds to an engine's error the name of the manifold that raised it.
func attribute(err error, e *engine.Engine) error {
	snap := e.Snapshot()
	culprit := ""
	for _, name := range snap.Names() {
		// If several manifolds return the same sentinel, the first of them is the cause.
		m := snap.Manifolds[name]
		first := culprit == "" || m.Since.Before(snap.Manifolds[culprit].Since)
		if first && m.Ends[engine.CauseFatal] > 0 && raised(m.Err, err) {
			culprit = name
		}
	}
	if culprit == "" {
		return err
	}

	// A nested engine has left the snapshot by now, but its events remain.
	path, text := culprit, snap.Manifolds[culprit].Error
	for _, ev := range slices.Backward(e.History()) {
		if ev.Cause == engine.CauseFatal && ev.Engine == snap.Name+"/"+path && strings.HasSuffix(text, ev.Detail) {
			path += "/" + ev.Manifold
		}
	}
	return fmt.Errorf("manifold %q: %w", path, err)
}

// raised reports whether a manifold's error is the one that the engine ended with.
func raised(own, final error) bool {
	if sentinel := exitRequest(final); sentinel != nil {
		return errors.Is(own, sentinel)
	}
	return own != nil && errors.Is(final, own)
}
