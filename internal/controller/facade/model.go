package facade

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/params"
	"github.com/plenum-agents/plenum/internal/rpc"
)

func addModel(t table) {
	view(t, params.ModelGet, func(v state.View, _ rpc.None) (params.ModelConfig, error) { return v.Settings() })
	changeOnce(t, params.ModelSet, changeSettings)
	changeOnce(t, params.ModelUnset, changeSettings)
	handle(t, params.ListModels, controllerUser, listModels)
	handle(t, params.DestroyController, controllerUser, destroyController)
}

// changeSettings keeps text as it is, and any other value as its JSON.
func changeSettings(t *state.Txn, args params.ModelConfigChange) (rpc.None, error) {
	set := map[string]string{}
	for key, value := range args.Set {
		text, isText := value.(string)
		if !isText {
			encoded, _ := json.Marshal(value) // it has just been decoded
			text = string(encoded)
		}
		set[key] = text
	}
	return rpc.None{}, t.ChangeSettings(set, args.Reset)
}

func listModels(ctx context.Context, s *Session, _ rpc.None) (params.Results[params.Result[params.ModelSummary]], error) {
	models, err := s.State.Models(ctx)
	return results(models, func(m params.ModelSummary) params.Result[params.ModelSummary] {
		return params.Result[params.ModelSummary]{Result: m}
	}), err
}

func destroyController(ctx context.Context, s *Session, args params.DestroyControllerArgs) (none rpc.None, err error) {
	models, err := s.State.Models(ctx)
	if err != nil {
		return none, err
	}
	for _, summary := range models {
		m, err := s.State.Model(summary.UUID)
		if err != nil {
			return none, err
		}
		err = m.Change(ctx, func(t *state.Txn) error {
			if !args.DestroyModels && !t.IsEmpty() {
				return fmt.Errorf("%w: the model %q is not empty", rpc.BadRequest, summary.Name)
			}
			return t.DestroyApplications()
		})
		if err != nil {
			return none, err
		}
	}
	return none, nil
}
