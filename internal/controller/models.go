package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// ModelsConfig is what RunModels needs.
type ModelsConfig struct {
	State  *state.Controller
	Logger loggo.Logger

	// CloudCheckPeriod is for tests.
	CloudCheckPeriod time.Duration

	// RunModel runs a model's workers until ctx ends.
	RunModel func(ctx context.Context, model params.ModelSummary, lease string) error
}

// RunModels runs the workers of each model whose lease this node can get, until it is removed.
// Those restart by themselves, so if a model's engine does end, the error is this worker's.
func RunModels(ctx context.Context, cfg ModelsConfig) error {
	cfg.CloudCheckPeriod = cmp.Or(cfg.CloudCheckPeriod, cloudCheckPeriod)
	if err := awaitVote(ctx, cfg.State); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer fail(nil)

	running := map[params.ModelSummary]context.CancelFunc{}
	ended := map[string]chan struct{}{} // by name, which a new model may take from one whose engine is stopping
	for digest := ""; ; {
		models, err := cfg.State.WatchModels(ctx, digest)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
		digest = models.Digest
		for summary, stop := range running {
			if !slices.Contains(models.Value, summary) {
				stop()
				delete(running, summary)
			}
		}
		maps.DeleteFunc(ended, func(_ string, done chan struct{}) bool { return isClosed(done) })
		for _, summary := range models.Value {
			if running[summary] != nil {
				continue
			}
			ctx, stop := context.WithCancel(ctx)
			namesake, done := ended[summary.Name], make(chan struct{})
			running[summary], ended[summary.Name] = stop, done
			wg.Go(func() {
				defer close(done)
				if namesake != nil {
					<-namesake
				}
				if err := runModel(ctx, cfg, summary); err != nil && ctx.Err() == nil && !errors.Is(err, rpc.ModelNotFound) {
					fail(fmt.Errorf("model %q: %w", summary.Name, err))
				}
			})
		}
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
