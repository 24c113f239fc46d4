package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/params"
	"github.com/plenum-agents/plenum/internal/rpc"
)

// ModelsConfig is what RunModels needs.
type ModelsConfig struct {
	Agent *agent.Agent // the holder of the leases
	State *state.Controller

	// RunModel runs a model's workers until ctx ends.
	RunModel func(ctx context.Context, model params.ModelSummary, lease string) error
}

// RunModels takes the lease of each model, and runs its workers until it is removed.
// Those restart by themselves, so if a model's engine does end, the error is this worker's.
func RunModels(ctx context.Context, cfg ModelsConfig) error {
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

func runModel(ctx context.Context, cfg ModelsConfig, summary params.ModelSummary) error {
	m, err := cfg.State.Model(summary.UUID)
	if err != nil {
		return err
	}
	lease, err := m.TakeLease(ctx, cfg.Agent.Config().Tag.String())
	if err != nil {
		return err
	}
	return cfg.RunModel(ctx, summary, lease)
}
