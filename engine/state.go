package engine

// State is where a manifold is in its life.
//
//	held -> starting <-> parked
//	 ^         |
//	 |         v
//	 |      started -> stopping
//	 |         |          |
//	 |         v          v
//	 +---- backoff, missing, finished, failed, stopped
type State string

// The states of a manifold. An engine itself is started, stopping or stopped.
const (
	Held     State = "held"     // will start once its inputs have settled
	Starting State = "starting" // in Start
	Parked   State = "parked"   // in Start, and waiting on purpose
	Started  State = "started"  // has a running worker
	Stopping State = "stopping" // its worker, or its Start, is on the way out
	Backoff  State = "backoff"  // failed, and will be tried again
	Missing  State = "missing"  // lacks an input, and waits for one to change
	Finished State = "finished" // ended without an error
	Failed   State = "failed"   // failed, and will not be tried again
	Stopped  State = "stopped"  // was shut down, or has only been declared
)

// alive reports whether a manifold in this state has code running.
func (s State) alive() bool {
	return s == Starting || s == Parked || s == Started || s == Stopping
}

// stock returns the word that dependency.Engine reports for the state.
func (s State) stock() string {
	switch s {
	case Held, Starting, Parked, Backoff:
		return string(Starting)
	case Started, Stopping:
		return string(s)
	default:
		return string(Stopped)
	}
}

// Cause says why a worker, or an attempt to start one, ended.
type Cause string

// The causes of an end.
const (
	CauseFinished  Cause = "finished"  // it returned nil
	CauseError     Cause = "error"     // it returned an error, or panicked
	CauseFatal     Cause = "fatal"     // it returned a fatal error
	CauseMissing   Cause = "missing"   // it returned ErrMissing
	CauseBounce    Cause = "bounce"    // it returned ErrBounce, or Bounce was called
	CauseInput     Cause = "input"     // an input started or stopped
	CauseReplace   Cause = "replace"   // Replace was called
	CauseUninstall Cause = "uninstall" // it returned ErrUninstall, or Uninstall was called
	CauseShutdown  Cause = "shutdown"  // the engine shut down
)

var causes = [...]Cause{
	CauseFinished, CauseError, CauseFatal, CauseMissing, CauseBounce,
	CauseInput, CauseReplace, CauseUninstall, CauseShutdown,
}

// Use says what a manifold does with one of its inputs.
type Use string

// The uses of an input. Every input of a classic manifold counts as UseNeed.
const (
	UseNeed   Use = "need"     // cannot start without it
	UseMaybe  Use = "optional" // starts with or without it
	UseFlag   Use = "flag"     // starts only while the flag is true
	UseOccupy Use = "occupy"   // runs as a guest of the fortress
	UseOpen   Use = "open"     // opens the gate, or guards the fortress
	UseAwait  Use = "await"    // starts, but waits for the gate or fortress to open
)
