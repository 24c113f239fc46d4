package engine

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	jujuerrors "github.com/juju/errors"
	"github.com/juju/worker/v3/dependency"
)

var (
	// ErrShuttingDown refuses a change to an engine that has been killed.
	ErrShuttingDown = errors.New("engine is shutting down")

	// ErrNotInstalled refuses a change to a manifold that the engine does not have.
	ErrNotInstalled = errors.New("not installed")

	errAborted    = errors.New("start aborted")
	errGoexit     = errors.New("the manifold's code called runtime.Goexit")
	errMustRun    = errors.New("the worker returned nil, but its policy says that it must run")
	errNotExposed = fmt.Errorf("the input has no output: %w", dependency.ErrMissing)
)

// FatalError shuts down the engine, whatever Config.IsFatal says.
type FatalError struct {
	Err error

	// ExitCode is the status that the program should end with. Zero means 1.
	ExitCode int
}

func (e *FatalError) Error() string { return e.Err.Error() }
func (e *FatalError) Unwrap() error { return e.Err }

// Fatal marks err as an error that no restart can fix. Fatal(nil) is nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return &FatalError{Err: err}
}

func isFatalError(err error) bool {
	_, fatal := errors.AsType[*FatalError](err)
	return fatal
}

// Unavailable marks err as the fault of a resource that workers in many engines share, such as a
// server. [Snapshot.RootCauses] lists all who fail with it, or are degraded by it, as one cause.
// The error's text does not change. Unavailable of a nil error is nil.
func Unavailable(resource string, err error) error {
	if err == nil {
		return nil
	}
	return &unavailableError{resource: resource, err: err}
}

type unavailableError struct {
	resource string
	err      error
}

func (e *unavailableError) Error() string { return e.err.Error() }
func (e *unavailableError) Unwrap() error { return e.err }

// PanicError is the error of a manifold whose code panicked.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// guard calls code that the engine does not own, and turns a panic into a PanicError.
func guard(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return call()
}

// StuckError is what Wait returns when a shutdown passes Config.StopTimeout.
type StuckError struct {
	// Manifolds names the workers still running. Those of a nested engine are
	// written ENGINE:MANIFOLD.
	Manifolds []string
	Timeout   time.Duration
}

func (e *StuckError) Error() string {
	return fmt.Sprintf("workers still running %v after shutdown began: %s", e.Timeout, strings.Join(e.Manifolds, ", "))
}

// joinStuck adds the stuck workers to an engine's error, which may be nil.
func joinStuck(err error, stuck *StuckError) error {
	if err == nil {
		return errors.Join(stuck)
	}
	return &stuckAfterFatal{fatal: err, stuck: stuck}
}

// stuckAfterFatal is errors.Join for programs that pick their exit action with
// juju/errors.Cause, which cannot see through a join.
type stuckAfterFatal struct{ fatal, stuck error }

func (e *stuckAfterFatal) Error() string   { return errors.Join(e.fatal, e.stuck).Error() }
func (e *stuckAfterFatal) Unwrap() []error { return []error{e.fatal, e.stuck} }
func (e *stuckAfterFatal) Cause() error    { return jujuerrors.Cause(e.fatal) }

// textError wraps an error without calling its Error method, as fmt.Errorf would.
type textError struct {
	text    string
	wrapped error
}

func (e *textError) Error() string { return e.text }
func (e *textError) Unwrap() error { return e.wrapped }

// missingError is an ErrMissing that knows which input is to blame.
type missingError struct {
	input   string
	problem string
}

func (e *missingError) Error() string {
	return fmt.Sprintf("%q %s: %v", e.input, e.problem, dependency.ErrMissing)
}

func (e *missingError) Unwrap() error { return dependency.ErrMissing }

// Cause keeps the checks of programs that use juju/errors.Cause working.
func (e *missingError) Cause() error { return dependency.ErrMissing }
