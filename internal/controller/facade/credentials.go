package facade

import (
	"context"
	"errors"
	"fmt"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addCredentials(t table) {
	handle(t, params.SetUserPassword, controllerUser, setUserPassword)
	handle(t, params.RenewCertificates, controllerUser, renewCertificates)
	handle(t, params.AwaitRenewal, controllerUser, awaitRenewal)
}

func setUserPassword(ctx context.Context, s *Session, args params.PasswordChanges) (params.Outcomes, error) {
	var outage error
	outcomes := resultsOf(args.Changes, func(change params.PasswordChange) params.Outcome {
		user, err := names.ParseUserTag(change.Tag)
		if err != nil {
			return params.OutcomeOf(fmt.Errorf("%w: %w", rpc.BadRequest, err))
		}
		err = s.User.SetPassword(ctx, user.Id(), change.Password)
		if errors.Is(err, store.ErrUnavailable) {
			outage = err // the change may have been made, so it must not look like a refusal of this item
		}
		return params.OutcomeOf(err)
	})
	return outcomes, outage
}

func renewCertificates(ctx context.Context, s *Session, _ rpc.None) (rpc.None, error) {
	return rpc.None{}, s.State.RequestRenewal(ctx)
}

func awaitRenewal(ctx context.Context, s *Session, _ rpc.None) (params.Results[params.Renewal], error) {
	answers, err := s.State.PollRenewal(ctx)
	return params.Results[params.Renewal]{Results: answers}, err
}
