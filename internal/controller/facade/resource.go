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

func addResources(t table) {
	handle(t, params.AddPendingResources, modelUser, addPendingResources)
	userRead(t, params.ListResources, listResources)
}

func addPendingResources(
	ctx context.Context, s *Session, args params.PendingResourcesArgs,
) (pending params.PendingResources, err error) {
	tag, err := names.ParseApplicationTag(args.Tag)
	if err != nil {
		return pending, err
	}
	fetched, err := fetchResources(ctx, s, args)
	if err != nil {
		return pending, err
	}
	return writeWithResult(ctx, s, func(t *state.Txn) (params.PendingResources, error) {
		pending := params.PendingResources{IDs: []string{}}
		for _, resource := range args.Resources {
			if file, fromHub := fetched[resource.Name]; fromHub {
				pending.IDs = append(pending.IDs, t.AddFetchedResource(tag.Id(), resource.Name, file))
				continue
			}
			ids, err := t.AddPendingResources(tag.Id(), args.CharmURL, []string{resource.Name})
			if err != nil {
				return pending, err
			}
			pending.IDs = append(pending.IDs, ids...)
		}
		return pending, nil
	})
}

// fetchResources downloads the resources that are to come from the hub, and returns their files by name.
func fetchResources(
	ctx context.Context, s *Session, args params.PendingResourcesArgs,
) (map[string]state.ResourceFile, error) {
	wanted := slices.DeleteFunc(slices.Clone(args.Resources), func(r params.Resource) bool {
		return r.Origin != params.OriginHub
	})
	if len(wanted) == 0 || strings.HasPrefix(args.CharmURL, "local:") {
		return nil, nil
	}
	withHub, err := s.openHub()
	if err != nil {
		return nil, err
	}
	release, err := withHub.resolveURL(ctx, args.CharmURL, args.Origin)
	if err != nil {
		return nil, err
	}
	revisions := map[string]int{}
	for _, r := range wanted {
		if strings.Contains(r.Path, "/") { // python-libjuju's refresh does this, and never uploads the file
			return nil, fmt.Errorf("a file for resource %q is %w in this call: attach it after the refresh",
				r.Name, rpc.NotSupported)
		}
		revisions[r.Name] = r.Revision
	}
	return withHub.hub.StoreResources(ctx, release, revisions)
}

func listResources(v state.View, args params.Entities) (params.Results[params.ApplicationResources], error) {
	return resultsOf(args.Entities, func(entity params.Entity) (result params.ApplicationResources) {
		tag, err := names.ParseApplicationTag(entity.Tag)
		if err == nil {
			result, err = v.Resources(tag.Id())
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}
