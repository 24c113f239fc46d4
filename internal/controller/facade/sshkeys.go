package facade

import (
	"context"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addSSHKeys(t table) {
	keysOf := func(args params.KeysArgs) []string { return args.Keys }
	userWriteEach(t, params.AddKeys, keysOf, (*state.Txn).AddKey)
	userWriteEach(t, params.DeleteKeys, keysOf, (*state.Txn).DeleteKey)
	userRead(t, params.ListKeys, listKeys)
	userWrite(t, params.AuthorizeKeys, func(t *state.Txn, args params.AuthorizeKeysArgs) (rpc.None, error) {
		return rpc.None{}, t.AuthorizeKeys(args.Machine, args.Keys)
	})

	handle(t, params.SSHAllAddresses, modelUser, sshAddresses)
	handle(t, params.SSHPrivateAddress, modelUser, sshAddress)
	handle(t, params.SSHPublicAddress, modelUser, sshAddress)
	userRead(t, params.SSHPublicKeys, hostKeys)
	// Juju's client would hop through the user ubuntu on the controller's host, who has none of the model's keys.
	userRead(t, params.SSHProxy, func(state.View, rpc.None) (params.SSHProxyResult, error) {
		return params.SSHProxyResult{UseProxy: false}, nil
	})

	agentWatch(t, agentrpc.MachineWatchKeys, machineAgent, state.View.Keys)
	agentRead(t, agentrpc.MachineKeys, machineAgent, state.View.Keys)
	agentWrite(t, agentrpc.MachineReportKeys, machineAgent, (*state.Txn).ReportKeys)
}

func listKeys(v state.View, args params.ListKeysArgs) (params.Results[params.Result[[]string]], error) {
	listed := params.Result[[]string]{Result: v.ListKeys(args.Full)}
	return resultsOf(args.Entities.Entities, func(params.Entity) params.Result[[]string] { return listed }), nil
}

func sshAddresses(_ context.Context, s *Session, args params.Entities) (params.Results[params.SSHAddresses], error) {
	return resultsOf(args.Entities, func(entity params.Entity) params.SSHAddresses {
		addresses, err := s.Model.SSHAddresses(entity.Tag)
		return params.SSHAddresses{Addresses: addresses, Outcome: params.OutcomeOf(err)}
	}), nil
}

func sshAddress(_ context.Context, s *Session, args params.Entities) (params.Results[params.SSHAddress], error) {
	return resultsOf(args.Entities, func(entity params.Entity) params.SSHAddress {
		addresses, err := s.Model.SSHAddresses(entity.Tag)
		if err != nil {
			return params.SSHAddress{Outcome: params.OutcomeOf(err)}
		}
		return params.SSHAddress{Address: addresses[0]}
	}), nil
}

func hostKeys(v state.View, args params.Entities) (params.Results[params.SSHHostKeys], error) {
	return resultsOf(args.Entities, func(entity params.Entity) params.SSHHostKeys {
		keys, err := v.HostKeys(entity.Tag)
		return params.SSHHostKeys{Keys: keys, Outcome: params.OutcomeOf(err)}
	}), nil
}
