package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
)

// Forever is a timeout that never passes. A worker that takes too long is still marked stuck.
const Forever time.Duration = math.MaxInt64

const defaultStopTimeout = time.Minute

// Config configures an Engine. Start from DefaultConfig.
type Config struct {
	// EngineConfig has the settings of the stock engine, with the same meanings.
	dependency.EngineConfig

	// Name identifies the engine in logs, reports, events and metrics.
	Name string

	// StartHold is how long dependents wait for an input that is starting or
	// stopping before they are tried without it.
	StartHold time.Duration

	// StopTimeout bounds a whole shutdown. One worker may take half of it to start or
	// to stop before it is marked stuck, unless its [Policy] gives another time.
	// With [Forever], inputs always wait for their dependents, and a worker is marked stuck after 30s.
	StopTimeout time.Duration

	// Slog, if set, gets a record of every transition, the engine's own messages, and
	// what workers write to [Logger]. The default EngineConfig.Logger is then not used;
	// a logger that you put there still gets the messages.
	Slog *slog.Logger

	// Values, if set, supplies the values of every worker's context. Its cancellation is ignored.
	Values context.Context

	// OnFatal, if set, is called when a manifold's error is about to shut down this engine, or a
	// nested engine that was configured from it. No other worker has been stopped yet, so it is the
	// moment to take their stacks. The shutdown waits until it returns.
	OnFatal func(engine, manifold string, err error)
}

// DefaultConfig returns a working config with the timings of jujud. Only errors
// made by [Fatal] are fatal, and Wait returns the first of them.
func DefaultConfig() Config {
	return Config{
		EngineConfig: dependency.EngineConfig{
			IsFatal:          isFatalError,
			WorstError:       firstError,
			ErrorDelay:       3 * time.Second,
			BounceDelay:      10 * time.Millisecond,
			BackoffFactor:    1.2,
			BackoffResetTime: time.Minute,
			MaxDelay:         2 * time.Minute,
			Clock:            wallClock{},
			Metrics:          dependency.DefaultMetrics(),
			Logger:           defaultLogger(),
		},
		Name:        "main",
		StartHold:   time.Second,
		StopTimeout: defaultStopTimeout,
	}
}

// Validate returns an error if an engine could not run with the config.
func (c Config) Validate() error {
	switch {
	case c.Name == "":
		return errors.New("the name is empty")
	case c.StartHold < 0:
		return errors.New("StartHold is negative")
	case c.StopTimeout <= 0:
		return errors.New("StopTimeout is not positive")
	}
	return c.EngineConfig.Validate()
}

// stuckAfter is how long a worker may take to start or stop, if its policy does not say.
func (c Config) stuckAfter() time.Duration {
	if c.StopTimeout == Forever {
		return defaultStopTimeout / 2
	}
	return c.StopTimeout / 2
}

func defaultLogger() dependency.Logger { return loggo.GetLogger("plenum.engine") }

func firstError(latest, earlier error) error { return cmp.Or(earlier, latest) }

type wallClock struct{}

func (wallClock) Now() time.Time                         { return time.Now() }
func (wallClock) After(d time.Duration) <-chan time.Time { return time.After(d) }
