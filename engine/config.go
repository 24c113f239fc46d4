package engine

import (
	"cmp"
	"errors"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
)

// Config configures an Engine. Start from DefaultConfig.
type Config struct {
	// EngineConfig has the settings of the stock engine, with the same meanings.
	dependency.EngineConfig

	// Name tells this engine from others in reports, events and metrics.
	Name string

	// StartHold is how long dependents wait for an input that is starting or
	// stopping before they are tried without it.
	StartHold time.Duration

	// StopTimeout bounds a shutdown. Half of it is how long an input waits for
	// its dependents to stop, and how long a worker may take to start or stop
	// before it is called stuck.
	StopTimeout time.Duration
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
			Logger:           loggo.GetLogger("plenum.engine"),
		},
		Name:        "main",
		StartHold:   time.Second,
		StopTimeout: time.Minute,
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

// patience is how long the engine waits for any one worker.
func (c Config) patience() time.Duration { return c.StopTimeout / 2 }

func firstError(latest, earlier error) error { return cmp.Or(earlier, latest) }

type wallClock struct{}

func (wallClock) Now() time.Time                         { return time.Now() }
func (wallClock) After(d time.Duration) <-chan time.Time { return time.After(d) }
