package facade

import (
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func addResources(t table) {
	userWrite(t, params.AddPendingResources, addPendingResources)
	userRead(t, params.ListResources, listResources)
}

func addPendingResources(t *state.Txn, args params.PendingResourcesArgs) (pending params.PendingResources, err error) {
	tag, err := names.ParseApplicationTag(args.Tag)
	if err != nil {
		return pending, err
	}
	var wanted []string
	for _, resource := range args.Resources {
		wanted = append(wanted, resource.Name)
	}
	pending.IDs, err = t.AddPendingResources(tag.Id(), args.CharmURL, wanted)
	return pending, err
}

func listResources(v state.View, args params.Entities) (params.Results[params.ApplicationResources], error) {
	return resultsOf(args.Entities, func(entity params.Entity) (result params.ApplicationResources) {
		tag, err := names.ParseApplicationTag(entity.Tag)
		if err == nil {
			result.Resources, err = v.Resources(tag.Id())
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}
