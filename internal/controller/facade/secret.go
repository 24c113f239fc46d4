package facade

import (
	"context"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

func addSecrets(t table) {
	handle(t, params.CreateSecrets, modelUser, createSecrets)
	userWriteEach(t, params.UpdateSecrets, secretArgs, (*state.Txn).UpdateSecret)
	userWriteEach(t, params.RemoveSecrets, secretArgs, (*state.Txn).RemoveSecret)
	handle(t, params.GrantSecret, modelUser, setSecretAccess(true))
	handle(t, params.RevokeSecret, modelUser, setSecretAccess(false))
	handle(t, params.ListSecrets, modelUser, listSecrets)

	agentRead(t, agentrpc.UnitSecrets, unitAgent, state.View.Secrets)
	// A read can write: it records which revision the unit tracks.
	agentWriteWithResult(t, agentrpc.UnitReadSecret, unitAgent, (*state.Txn).ReadSecret)
}

func secretArgs[T any](args params.SecretArgs[T]) []T { return args.Args }

// setSecretAccess changes the access of all the applications at once. python-libjuju wants one result for them all, and
// Juju's Go client wants one for each.
func setSecretAccess(granted bool) handler[params.SecretAccessArg, params.Outcomes] {
	return func(ctx context.Context, s *Session, arg params.SecretAccessArg) (params.Outcomes, error) {
		edit := func(t *state.Txn, arg params.SecretAccessArg) error { return t.SetSecretAccess(arg, granted) }
		outcomes := writeEach(ctx, s, []params.SecretAccessArg{arg}, edit)
		if s.GoClient && len(arg.Applications) > 1 {
			outcomes.Results = slices.Repeat(outcomes.Results, len(arg.Applications))
		}
		return outcomes, nil
	}
}

func listSecrets(_ context.Context, s *Session, args params.ListSecretsArgs) (params.Results[params.Secret], error) {
	listed, err := s.Model.ListSecrets(args)
	for _, found := range listed {
		if s.GoClient && !secret.ParsesInJuju(found.URI) { // it would panic
			return params.Results[params.Secret]{}, fmt.Errorf("showing %s to this client is %w, because it cannot "+
				"parse an ID that release 0.1.0 made; use the plenum command", found.URI, rpc.NotSupported)
		}
	}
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
