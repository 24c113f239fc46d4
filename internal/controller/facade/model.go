package facade

import (
	"context"
	"encoding/json"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addModel(t table) {
	handle(t, params.ModelGet, modelUser|controllerUser, getSettings)
	userWrite(t, params.ModelSet, changeSettings)
	userWrite(t, params.ModelUnset, changeSettings)
}

func getSettings(ctx context.Context, s *Session, _ rpc.None) (params.ModelConfig, error) {
	m, err := s.modelOrOwn(ctx)
	if err != nil {
		return params.ModelConfig{}, err
	}
	return state.Read(m, state.View.Settings)
}

func changeSettings(t *state.Txn, args params.ModelConfigChange) (rpc.None, error) {
	return rpc.None{}, t.ChangeSettings(settingsText(args.Set), args.Reset)
}

// settingsText converts settings to text. A string is kept as it is, and any other value becomes its JSON.
func settingsText(settings map[string]any) map[string]string {
	set := map[string]string{}
	for key, value := range settings {
		text, isText := value.(string)
		if !isText {
			encoded, _ := json.Marshal(value) // it has just been decoded
			text = string(encoded)
		}
		set[key] = text
	}
	return set
}
