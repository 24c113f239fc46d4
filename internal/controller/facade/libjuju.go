package facade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// addLibjuju adds the methods that python-libjuju calls and the CLI does not.
func addLibjuju(t table) {
	handle(t, params.AllModels, controllerUser, allModels)
	handle(t, params.GetAPIInfo, controllerUser, apiInfo)
	handle(t, params.ListClouds, controllerUser, clouds)
	handle(t, params.GetClouds, controllerUser, getClouds)

	userRead(t, params.GetCharmOrigin, func(v state.View, args params.ApplicationName) (params.CharmURLOrigin, error) {
		return v.CharmOrigin(args.Application)
	})
	userRead(t, params.GetCharmActions, charmActions)
	userRead(t, params.FindActions, findActions)
	userWriteEach(t, params.Scale, func(args params.ScaleArgs) []params.ScaleArg { return args.Applications }, scale)
	userRead(t, params.GetAnnotations, getAnnotations)
	handle(t, params.SetAnnotations, modelUser, setAnnotations)
}

func allModels(ctx context.Context, s *Session, none rpc.None) (all params.UserModels, err error) {
	list, err := listModels(ctx, s, none)
	for _, item := range list.Results {
		all.Models = append(all.Models, params.UserModel{Model: item.Result})
	}
	return all, err
}

func apiInfo(_ context.Context, s *Session, args params.Entities) (params.Results[params.APIInfo], error) {
	addresses, err := s.State.Addresses()
	return resultsOf(args.Entities, func(entity params.Entity) params.APIInfo {
		_, err := s.modelOf(entity.Tag)
		return params.APIInfo{Addresses: addresses, CACert: s.CACert, Outcome: params.OutcomeOf(err)}
	}), err
}

// clouds returns the controller's only cloud, which needs no credential.
func clouds(ctx context.Context, s *Session, _ rpc.None) (params.Clouds, error) {
	name, err := s.State.Cloud(ctx)
	cloud := params.Cloud{Type: name, AuthTypes: []string{"empty"}}
	return params.Clouds{Clouds: map[string]params.Cloud{"cloud-" + name: cloud}}, err
}

func getClouds(ctx context.Context, s *Session, args params.Entities) (params.Results[params.CloudResult], error) {
	known, err := clouds(ctx, s, rpc.None{})
	return resultsOf(args.Entities, func(entity params.Entity) params.CloudResult {
		if cloud, found := known.Clouds[entity.Tag]; found {
			return params.CloudResult{Cloud: cloud}
		}
		err := fmt.Errorf("cloud %q %w", strings.TrimPrefix(entity.Tag, "cloud-"), rpc.NotFound)
		return params.CloudResult{Outcome: params.OutcomeOf(err)}
	}), err
}

func charmActions(v state.View, args params.Entities) (params.Results[params.CharmActions], error) {
	return resultsOf(args.Entities, func(entity params.Entity) (result params.CharmActions) {
		tag, err := names.ParseApplicationTag(entity.Tag)
		if err == nil {
			result.Actions, err = v.CharmActions(tag.Id())
		}
		result.Tag, result.Outcome = entity.Tag, params.OutcomeOf(err)
		return result
	}), nil
}

func findActions(v state.View, args params.ActionPrefixes) (params.ActionMatches, error) {
	matches := map[string][]params.Entity{}
	for _, id := range args.Prefixes {
		matches[id] = []params.Entity{}
		if found, err := v.Action(id); err == nil {
			matches[id] = append(matches[id], params.Entity{Tag: found.Action.Tag})
		}
	}
	return params.ActionMatches{Matches: matches}, nil
}

func scale(t *state.Txn, arg params.ScaleArg) error {
	tag, err := names.ParseApplicationTag(arg.Tag)
	if err != nil {
		return err
	}
	if arg.Change != 0 && arg.Scale != nil {
		if *arg.Scale != 0 {
			return fmt.Errorf("%w: give a scale or a change to it, not both", rpc.BadRequest)
		}
		arg.Scale = nil
	}
	return t.Scale(tag.Id(), arg.Scale, arg.Change)
}

func getAnnotations(v state.View, args params.Entities) (params.Results[params.Annotations], error) {
	return resultsOf(args.Entities, func(entity params.Entity) (result params.Annotations) {
		tag, err := names.ParseTag(entity.Tag)
		if err == nil {
			result.Annotations, err = v.Annotations(tag)
		}
		result.Tag, result.Outcome = entity.Tag, params.OutcomeOf(err)
		return result
	}), nil
}

// setAnnotations replies with an item only for each failure. Juju's Go client takes every item for an error.
func setAnnotations(ctx context.Context, s *Session, args params.AnnotationsArgs) (params.Outcomes, error) {
	outcomes := writeEach(ctx, s, args.Annotations, annotate)
	outcomes.Results = slices.DeleteFunc(outcomes.Results, func(o params.Outcome) bool { return o.Error == nil })
	return outcomes, nil
}

func annotate(t *state.Txn, arg params.Annotations) error {
	tag, err := names.ParseTag(arg.Tag)
	if err != nil {
		return err
	}
	return t.Annotate(tag, arg.Annotations)
}
