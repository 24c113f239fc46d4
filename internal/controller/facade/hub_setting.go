package facade

import (
	"context"

	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// getSettings gives an offline hub by the URL at which it is served, because Juju's clients send it their own requests.
func getSettings(ctx context.Context, s *Session, _ rpc.None) (params.ModelConfig, error) {
	m, err := s.modelOrOwn(ctx)
	if err != nil {
		return params.ModelConfig{}, err
	}
	config, err := state.Read(m, state.View.Settings)
	hub := config.Config[params.HubSetting]
	if dir, _ := hub.Value.(string); charmhub.IsDirectory(dir) && s.HubURL != "" {
		config.Config[params.HubSetting] = params.ModelSetting{Value: s.HubURL, Source: hub.Source, Directory: dir}
	}
	if agents, found := config.Config["agent-version"]; found && s.GoClient {
		agents.Value = version.Juju // that client checks a charm's min-juju-version against it
		config.Config["agent-version"] = agents
	}
	return config, err
}

func changeSettings(ctx context.Context, s *Session, args params.ModelConfigChange) (rpc.None, error) {
	set := settingsText(args.Set)
	if hub, ok := set[params.HubSetting]; ok && hub == s.HubURL { // the client is sending back what getSettings gave it
		delete(set, params.HubSetting)
	}
	return writeWithResult(ctx, s, func(t *state.Txn) (rpc.None, error) {
		return rpc.None{}, t.ChangeSettings(set, args.Reset)
	})
}
