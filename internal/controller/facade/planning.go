package facade

import (
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// addPlanning adds the methods that Juju's Go client needs to plan a bundle.
func addPlanning(t table) {
	userRead(t, params.ListSpaces, listSpaces)
	userRead(t, params.GetSequences, func(v state.View, _ rpc.None) (params.Sequences, error) {
		return v.Sequences(), nil
	})
	userRead(t, params.GetCharmConfig, charmConfigs)
}

// listSpaces returns the space that a model of Juju's has before any is added, and to which every endpoint is bound.
func listSpaces(state.View, rpc.None) (params.Results[params.Space], error) {
	return params.Results[params.Space]{Results: []params.Space{{ID: "0", Name: "alpha", Subnets: []struct{}{}}}}, nil
}

func charmConfigs(v state.View, args params.CharmConfigArgs) (params.CharmConfigs, error) {
	configs := resultsOf(args.Args, func(arg params.ApplicationName) params.CharmConfig {
		app, err := v.Config(arg.Application)
		return params.CharmConfig{Config: app.Config, Outcome: params.OutcomeOf(err)}
	})
	return params.CharmConfigs(configs), nil
}
