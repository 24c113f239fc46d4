package facade

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// addDescriptions adds the methods with which Juju's client describes a controller, its models and applications.
func addDescriptions(t table) {
	userRead(t, params.ApplicationsInfo, applicationsInfo)
	handle(t, params.GetModelOverviews, controllerUser, modelOverviews)
	handle(t, params.GetManagedModelOverviews, controllerUser, modelOverviews)
	handle(t, params.GetControllerAccess, controllerUser, controllerAccess)
	handle(t, params.GetControllerVersion, controllerUser, controllerVersion)
	handle(t, params.GetMongoVersion, controllerUser, noText)
	handle(t, params.GetIdentityProvider, controllerUser, noText)
}

func applicationsInfo(
	v state.View, args params.Entities,
) (params.Results[params.Result[*params.ApplicationInfo]], error) {
	return resultsOf(args.Entities, func(entity params.Entity) (result params.Result[*params.ApplicationInfo]) {
		tag, err := names.ParseApplicationTag(entity.Tag)
		if err == nil {
			result.Result, err = v.ApplicationInfo(tag.Id())
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

func modelOverviews(_ context.Context, s *Session, args params.Entities) (params.ModelOverviews, error) {
	overviews := resultsOf(args.Entities, func(entity params.Entity) (overview params.ModelOverview) {
		m, err := s.modelOf(entity.Tag)
		if err == nil {
			overview, err = state.Read(m, state.View.Overview)
		}
		if errors.Is(err, rpc.ModelNotFound) { // a client that awaits a removal recognises only this code
			err = &rpc.Error{Code: rpc.NotFound, Message: err.Error()}
		}
		overview.Tag, overview.Outcome = entity.Tag, params.OutcomeOf(err)
		return overview
	})
	return params.ModelOverviews{Models: overviews.Results}, nil
}

func controllerAccess(
	_ context.Context, s *Session, args params.Entities,
) (params.Results[params.Result[params.UserAccess]], error) {
	return resultsOf(args.Entities, func(user params.Entity) (result params.Result[params.UserAccess]) {
		if user.Tag == s.Tag.String() {
			result.Result = params.UserAccess{Tag: user.Tag, Access: "superuser"}
		} else {
			result.Outcome = params.OutcomeOf(fmt.Errorf("user %q %w: there is only %s",
				strings.TrimPrefix(user.Tag, "user-"), rpc.NotFound, s.Tag.Id()))
		}
		return result
	}), nil
}

func controllerVersion(context.Context, *Session, rpc.None) (params.ControllerVersion, error) {
	return params.ControllerVersion{Juju: version.Juju, Plenum: version.Current}, nil
}

func noText(context.Context, *Session, rpc.None) (params.Text, error) { return params.Text{}, nil }

// modelOrOwn returns the session's model. On the controller's socket that is the controller's own model.
func (s *Session) modelOrOwn(ctx context.Context) (*state.Model, error) {
	if s.Model != nil {
		return s.Model, nil
	}
	models, err := s.State.Models(ctx)
	if err != nil {
		return nil, err
	}
	for _, summary := range models {
		if summary.Name == state.ControllerModel {
			return s.State.Model(summary.UUID)
		}
	}
	return nil, fmt.Errorf("%w: %q", rpc.ModelNotFound, state.ControllerModel)
}
