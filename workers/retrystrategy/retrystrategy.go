// Package retrystrategy tells the uniter whether, and how soon, to retry a failed hook.
package retrystrategy

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent/api"
)

// jitter keeps units that failed together from retrying together.
const jitter = 0.1

// Strategy is an exponential backoff.
type Strategy struct {
	Enabled  bool
	Min, Max time.Duration
	Factor   float64
}

// Delay returns how long to wait after a hook has failed the given number of times in a row:
// Min after the first failure, and Factor times longer after each further one.
// The delay varies at random by up to a tenth, and is never more than Max.
func (s Strategy) Delay(failures int) time.Duration {
	exact := min(float64(s.Min)*math.Pow(s.Factor, float64(max(failures, 1)-1)), float64(s.Max))
	return min(time.Duration(exact*(1+jitter*(2*rand.Float64()-1))), s.Max)
}

// Report is part of dependency.Reporter.
func (s Strategy) Report() map[string]any {
	return map[string]any{"enabled": s.Enabled, "min": s.Min.String(), "max": s.Max.String(), "factor": s.Factor}
}

// API is what the worker needs of the controller.
type API interface {
	WatchModel(ctx context.Context) iter.Seq2[api.Model, error]
}

// Config is what [Run] needs.
type Config struct {
	API API
}

// Run passes the model's strategy to ready, and returns dependency.ErrBounce when the strategy changes.
func Run(ctx context.Context, cfg Config, ready func(Strategy)) error {
	var offered *Strategy
	for model, err := range cfg.API.WatchModel(ctx) {
		if err != nil {
			return fmt.Errorf("cannot watch the retry strategy: %w", err)
		}
		wanted := Strategy{Enabled: model.RetryHooks, Min: 5 * time.Second, Max: 5 * time.Minute, Factor: 2}
		if offered == nil {
			offered = &wanted
			ready(wanted)
		} else if wanted != *offered {
			return dependency.ErrBounce
		}
	}
	return nil
}
