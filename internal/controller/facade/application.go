package facade

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addApplication(t table) {
	userWriteEach(t, params.Deploy, func(a params.DeployArgs) []params.DeployArg { return a.Applications }, deploy)
	userWriteEach(t, params.SetConfigs, configChanges, changeConfig)
	userWriteEach(t, params.UnsetConfigs, configChanges, changeConfig)
	userRemoveEach(t, params.DestroyUnit, func(a params.DestroyUnitArgs) []params.DestroyUnitArg { return a.Units },
		func(a params.DestroyUnitArg) string { return a.Tag }, destroyUnit)
	userRemoveEach(t, params.DestroyApplication, applicationsToDestroy,
		func(a params.DestroyApplicationArg) string { return a.Tag }, destroyApplication)
	userWrite(t, params.AddUnits, addUnits)
	userWrite(t, params.SetCharm, setCharm)
	userWrite(t, params.AddRelation, func(t *state.Txn, a params.RelationArgs) (params.RelationEndpoints, error) {
		return t.AddRelation(a.Endpoints, a.Via...)
	})
	userWrite(t, params.DestroyRelation, func(t *state.Txn, a params.RelationArgs) (rpc.None, error) {
		if len(a.Endpoints) == 0 && a.ID != nil {
			return rpc.None{}, t.DestroyRelationWithID(*a.ID, a.Force)
		}
		return rpc.None{}, t.DestroyRelation(a.Endpoints, a.Force)
	})
	handle(t, params.ResolveUnitErrors, modelUser, resolve)
	userRead(t, params.GetApplication, func(v state.View, a params.ApplicationName) (params.ApplicationConfig, error) {
		return v.Config(a.Application)
	})
	userRead(t, params.UnitsInfo, unitsInfo)
}

func deploy(t *state.Txn, arg params.DeployArg) error {
	machines, err := machinesOf(arg.Placement)
	if err != nil {
		return err
	}
	if err := checkChannel(arg.CharmURL, arg.Origin); err != nil {
		return err
	}
	config, _, err := withYAML(arg.Name, arg.ConfigYAML, arg.Config)
	if err != nil {
		return err
	}
	return t.Deploy(state.Deployment{
		Name: arg.Name, Charm: arg.CharmURL, Config: config, Units: arg.Units, Machines: machines,
		Storage: arg.Storage, Resources: arg.Resources,
		Base: arg.Origin.Base.String(), Constraints: arg.Constraints, Force: arg.Force, Origin: arg.Origin,
	})
}

// withYAML returns an application's options from YAML, if there is any, overridden by those given as text.
// It also returns the options that the YAML leaves without a value.
func withYAML(application, yaml string, given map[string]string) (map[string]string, []string, error) {
	config, unset, err := charm.ParseConfigYAML("config-yaml", application, []byte(yaml))
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(config, given)
	isGiven := func(name string) bool {
		_, found := given[name]
		return found
	}
	return config, slices.DeleteFunc(unset, isGiven), nil
}

func setCharm(t *state.Txn, args params.SetCharmArgs) (none rpc.None, err error) {
	args.Config, _, err = withYAML(args.Application, args.ConfigYAML, args.Config)
	if err != nil {
		return none, err
	}
	if err := checkChannel(args.CharmURL, args.Origin); err != nil {
		return none, err
	}
	return none, t.SetCharm(args)
}

func addUnits(t *state.Txn, args params.AddUnitsArgs) (added params.UnitNames, err error) {
	machines, err := machinesOf(args.Placement)
	if err == nil {
		added.Units, err = t.AddUnits(args.Application, args.Units, machines)
	}
	return added, err
}

func machinesOf(placement []params.Placement) (ids []string, err error) {
	for _, p := range placement {
		if isContainerScope(p.Scope) {
			return nil, errContainers
		}
		if p.Scope != params.MachineScope {
			return nil, fmt.Errorf("the placement %s:%s is %w: give a machine's ID",
				p.Scope, p.Directive, rpc.NotSupported)
		}
		ids = append(ids, p.Directive)
	}
	return ids, nil
}

func configChanges(args params.ConfigChanges) []params.ConfigChange { return args.Args }

func changeConfig(t *state.Txn, c params.ConfigChange) error {
	set, unset, err := withYAML(c.Application, c.SetYAML, c.Set)
	if err != nil {
		return err
	}
	return t.ChangeConfig(c.Application, set, slices.Concat(c.Reset, unset))
}

func destroyUnit(t *state.Txn, arg params.DestroyUnitArg) error {
	tag, err := names.ParseUnitTag(arg.Tag)
	if err != nil {
		return err
	}
	return discardIf(arg.DryRun, t.DestroyUnit(tag.Id(), arg.Force))
}

func applicationsToDestroy(args params.DestroyApplicationArgs) []params.DestroyApplicationArg {
	return args.Applications
}

func destroyApplication(t *state.Txn, arg params.DestroyApplicationArg) error {
	tag, err := names.ParseApplicationTag(arg.Tag)
	if err != nil {
		return err
	}
	return discardIf(arg.DryRun, t.DestroyApplication(tag.Id(), arg.Force))
}

func resolve(ctx context.Context, s *Session, args params.ResolveArgs) (params.Outcomes, error) {
	how := api.ResolveSkip
	if args.Retry {
		how = api.ResolveRetry
	}
	if args.All {
		return writeWithResult(ctx, s, func(t *state.Txn) (params.Outcomes, error) {
			t.ResolveAll(how)
			return params.Outcomes{Results: []params.Outcome{}}, nil
		})
	}
	return writeEach(ctx, s, args.Tags.Entities, func(t *state.Txn, entity params.Entity) error {
		tag, err := names.ParseUnitTag(entity.Tag)
		if err != nil {
			return err
		}
		return t.Resolve(tag.Id(), how)
	}), nil
}

func unitsInfo(v state.View, args params.Entities) (params.Results[params.Result[*params.UnitInfo]], error) {
	return resultsOf(args.Entities, func(entity params.Entity) (result params.Result[*params.UnitInfo]) {
		tag, err := names.ParseUnitTag(entity.Tag)
		if err == nil {
			result.Result, err = v.UnitInfo(tag.Id())
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}
