package facade

import (
	"context"
	"fmt"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func addSecrets(t table) {
	handle(t, params.CreateSecrets, modelUser, createSecrets)
	userWriteEach(t, params.UpdateSecrets, secretArgs, (*state.Txn).UpdateSecret)
	userWriteEach(t, params.RemoveSecrets, secretArgs, (*state.Txn).RemoveSecret)
	single := func(arg params.SecretAccessArg) []params.SecretAccessArg { return []params.SecretAccessArg{arg} }
	userWriteEach(t, params.GrantSecret, single, func(t *state.Txn, arg params.SecretAccessArg) error {
		return t.SetSecretAccess(arg, true)
	})
	userWriteEach(t, params.RevokeSecret, single, func(t *state.Txn, arg params.SecretAccessArg) error {
		return t.SetSecretAccess(arg, false)
	})
	handle(t, params.ListSecrets, modelUser, listSecrets)

	agentRead(t, agentrpc.UnitSecrets, unitAgent, state.View.Secrets)
	// A read can write: it records which revision the unit tracks.
	agentWriteWithResult(t, agentrpc.UnitReadSecret, unitAgent, (*state.Txn).ReadSecret)
}

func secretArgs[T any](args params.SecretArgs[T]) []T { return args.Args }

func listSecrets(_ context.Context, s *Session, args params.ListSecretsArgs) (params.Results[params.Secret], error) {
	listed, err := s.Model.ListSecrets(args)
	return params.Results[params.Secret]{Results: listed}, err
}

func createSecrets(
	ctx context.Context, s *Session, args params.SecretArgs[params.SecretArg],
) (params.Results[params.Result[string]], error) {
	return resultsOf(args.Args, func(arg params.SecretArg) params.Result[string] {
		uri, err := writeWithResult(ctx, s, func(t *state.Txn) (string, error) { return t.AddSecret(arg) })
		if err != nil {
			return params.Result[string]{Outcome: params.OutcomeOf(fmt.Errorf("cannot add the secret: %w", err))}
		}
		return params.Result[string]{Result: uri}
	}), nil
}
