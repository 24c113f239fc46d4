package controller

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
	"github.com/plenum-agents/plenum/workers/keyed"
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

// RunModels runs the workers of each model whose lease this node can get, until the model is
// removed. The models are a keyed set, so each has its own backoff.
func RunModels(ctx context.Context, cfg ModelsConfig) error {
	cfg.CloudCheckPeriod = cmp.Or(cfg.CloudCheckPeriod, cloudCheckPeriod)
	if err := awaitVote(ctx, cfg.State); err != nil {
		return err
	}
	return keyed.Run(ctx, keyed.Config[params.ModelSummary]{Items: cfg.watchModels, Manifold: cfg.manifold}, nil)
}

// watchModels yields the models by name. A new model that takes a removed model's name
// therefore waits until the old workers have stopped.
func (cfg ModelsConfig) watchModels(ctx context.Context) iter.Seq2[map[string]params.ModelSummary, error] {
	return func(yield func(map[string]params.ModelSummary, error) bool) {
		for digest := ""; ; {
			models, err := cfg.State.WatchModels(ctx, digest)
			byName := map[string]params.ModelSummary{}
			for _, model := range models.Value {
				byName[model.Name] = model
			}
			if !yield(byName, err) || err != nil {
				return
			}
			digest = models.Digest
		}
	}
}

func (cfg ModelsConfig) manifold(_ string, model params.ModelSummary) dependency.Manifold {
	return engine.Run(engine.Fixed(model), func(ctx context.Context, model params.ModelSummary) error {
		if err := runModel(ctx, cfg, model); !errors.Is(err, rpc.ModelNotFound) {
			return err
		}
		return nil
	})
}
