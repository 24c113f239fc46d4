package controller

import (
	"context"
	"fmt"
	"sync"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/params"
)

// ModelsConfig is what RunModels needs.
type ModelsConfig struct {
	Agent *agent.Agent // the holder of the leases
	State *state.Controller

	// RunModel runs a model's workers until ctx ends.
	RunModel func(ctx context.Context, model params.ModelSummary, lease string) error
}

// RunModels takes the lease of each model, and runs its workers. Those restart by
// themselves, so if a model's engine does end, the error is this worker's.
func RunModels(ctx context.Context, cfg ModelsConfig) error {
	ctx, fail := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer fail(nil)

	running := map[string]bool{}
	for digest := ""; ; {
		models, err := cfg.State.WatchModels(ctx, digest)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
		digest = models.Digest
		for _, summary := range models.Value {
			if running[summary.UUID] {
				continue
			}
			running[summary.UUID] = true
			wg.Go(func() {
				if err := runModel(ctx, cfg, summary); err != nil {
					fail(fmt.Errorf("model %q: %w", summary.Name, err))
				}
			})
		}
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
