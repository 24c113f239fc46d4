package facade

import (
	"context"
	"fmt"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addMachineManager(t table) {
	handle(t, params.AddMachines, modelUser, addMachines)
	handle(t, params.DestroyMachines, modelUser, destroyMachines)
	handle(t, params.ProvisioningScript, modelUser, provisioningScript)
	handle(t, params.RetryProvisioning, modelUser, retryProvisioning)
	handle(t, params.GetTraits, modelUser, func(_ context.Context, s *Session, _ rpc.None) (provider.Traits, error) {
		return s.Model.Traits()
	})

	userRead(t, params.GetModelConstraints, func(v state.View, _ rpc.None) (params.Constraints, error) {
		return params.Constraints{Constraints: v.ModelConstraints()}, nil
	})
	userWrite(t, params.SetModelConstraints, func(t *state.Txn, args params.Constraints) (rpc.None, error) {
		t.SetModelConstraints(args.Constraints)
		return rpc.None{}, nil
	})
	userRead(t, params.GetConstraints, getConstraints)
	userWrite(t, params.SetConstraints, func(t *state.Txn, args params.Constraints) (rpc.None, error) {
		return rpc.None{}, t.SetConstraints(args.Application, args.Constraints)
	})

	userWrite(t, params.Expose, expose)
	userWrite(t, params.Unexpose, func(t *state.Txn, args params.UnexposeArgs) (rpc.None, error) {
		return rpc.None{}, t.Unexpose(args.Application, args.Endpoints)
	})
}

func addMachines(ctx context.Context, s *Session, args params.AddMachinesArgs) (params.AddedMachines, error) {
	added := resultsOf(args.Machines, func(arg params.AddMachineArg) params.AddedMachine {
		id, err := writeWithResult(ctx, s, func(t *state.Txn) (string, error) { return addOneMachine(t, arg) })
		if err != nil {
			return params.AddedMachine{Outcome: params.OutcomeOf(err)}
		}
		return params.AddedMachine{ID: id}
	})
	return params.AddedMachines{Machines: added.Results}, nil
}

func addOneMachine(t *state.Txn, arg params.AddMachineArg) (string, error) {
	switch p := arg.Placement; {
	case arg.ContainerType != "", p != nil && isContainerScope(p.Scope):
		return "", errContainers
	case p != nil && p.Directive != "":
		return "", fmt.Errorf("the placement %q of a machine is %w", p.Directive, rpc.NotSupported)
	case len(arg.Disks) > 0:
		return "", fmt.Errorf("block storage is %w", rpc.NotSupported)
	case arg.InstanceID != "" && arg.Constraints.String() != "":
		return "", fmt.Errorf("constraints on a host to enrol are %w, because it already exists", rpc.NotSupported)
	case arg.InstanceID == "" && (len(arg.Addresses) > 0 || arg.Hardware != params.Hardware{}):
		return "", fmt.Errorf("addresses and hardware are %w without an instance-id: use constraints", rpc.NotSupported)
	case arg.InstanceID == "":
		return t.AddMachine(arg.Base.String(), arg.Constraints)
	}
	host := provider.Instance{ID: arg.InstanceID, Base: arg.Base.String(), Hardware: provider.Hardware(arg.Hardware)}
	for _, address := range arg.Addresses {
		host.Addresses = append(host.Addresses, address.Value)
	}
	return t.EnrolMachine(host)
}

var errContainers = fmt.Errorf("containers inside machines are %w", rpc.NotSupported)

func isContainerScope(scope string) bool { return scope == "lxd" || scope == "kvm" }

func writeEachMachine(
	ctx context.Context, s *Session, tags []string, edit func(t *state.Txn, id string) error,
) params.Outcomes {
	return writeEach(ctx, s, tags, func(t *state.Txn, text string) error {
		tag, err := names.ParseMachineTag(text)
		if err != nil {
			return err
		}
		return edit(t, tag.Id())
	})
}

func destroyMachines(ctx context.Context, s *Session, args params.DestroyMachinesArgs) (params.Removals, error) {
	return resultsOf(args.Tags, func(tag string) params.RemovalResult {
		return removeOne(ctx, s, tag, func(t *state.Txn) error { return destroyMachine(t, tag, args) })
	}), nil
}

func destroyMachine(t *state.Txn, text string, args params.DestroyMachinesArgs) error {
	tag, err := names.ParseMachineTag(text)
	if err == nil && args.Keep {
		err = t.KeepInstance(tag.Id())
	}
	if err != nil {
		return err
	}
	return discardIf(args.DryRun, t.DestroyMachine(tag.Id(), args.Force))
}

func retryProvisioning(ctx context.Context, s *Session, args params.RetryProvisioningArgs) (params.Outcomes, error) {
	if !args.All {
		return writeEachMachine(ctx, s, args.Tags, (*state.Txn).RetryProvisioning), nil
	}
	return params.Outcomes{Results: []params.Outcome{}}, s.Model.Change(ctx, (*state.Txn).RetryAllProvisioning)
}

func getConstraints(v state.View, args params.Entities) (params.Results[params.ConstraintsResult], error) {
	return resultsOf(args.Entities, func(entity params.Entity) (result params.ConstraintsResult) {
		tag, err := names.ParseApplicationTag(entity.Tag)
		if err == nil {
			result.Constraints, err = v.Constraints(tag.Id())
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

func expose(t *state.Txn, args params.ExposeArgs) (none rpc.None, err error) {
	sources := map[string][]string{}
	for name, endpoint := range args.Endpoints {
		if len(endpoint.Spaces) > 0 {
			return none, fmt.Errorf("spaces are %w: expose to CIDRs", rpc.NotSupported)
		}
		sources[name] = endpoint.CIDRs
	}
	return none, t.Expose(args.Application, sources)
}
