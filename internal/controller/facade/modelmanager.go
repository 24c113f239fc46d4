package facade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addModelManager(t table) {
	handle(t, params.CreateModel, controllerUser, createModel)
	handle(t, params.ListModels, controllerUser, listModels)
	handle(t, params.GetModels, controllerUser, getModels)
	handle(t, params.DestroyModels, controllerUser, destroyModels)
	handle(t, params.DestroyController, controllerUser, destroyController)
	handle(t, params.WatchRemoval, controllerUser, watchRemoval)
}

func addUndertaker(t table) {
	teardown := func(v state.View, _ string) (api.Teardown, error) { return v.Teardown() }
	agentWatch(t, agentrpc.UndertakerWatchTeardown, modelAgent, teardown)
	agentRead(t, agentrpc.UndertakerTeardown, modelAgent, teardown)
	agentWrite(t, agentrpc.UndertakerFailTeardown, modelAgent, noSelf((*state.Txn).FailTeardown))
	handleBoxedNoResult(t, agentrpc.UndertakerDismantle, modelAgent, dismantle)
	handleBoxedNoResult(t, agentrpc.UndertakerRemoveModel, modelAgent, removeModel)
}

func removeModel(ctx context.Context, s *Session, leftBehind []string) error {
	if err := s.Model.Remove(ctx, leftBehind); err != nil {
		return err
	}
	return s.Logs.Remove(s.Model.UUID)
}

// hostGrace is how long a forced removal waits for the agents of enrolled hosts to learn that their machines are dead.
const hostGrace = 5 * time.Second

// dismantle replies only once the agents of enrolled hosts have disconnected, or hostGrace has passed. No cloud removes
// those agents, and once the model is gone they cannot learn that they should uninstall themselves.
func dismantle(ctx context.Context, s *Session, force bool) error {
	hosts, err := s.Model.Dismantle(ctx, force, s.connected)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hostGrace)
	defer cancel()
	_ = s.Model.Await(ctx, func(v state.View) (bool, error) { // on a timeout, the removal goes ahead anyway
		return !slices.ContainsFunc(hosts, s.watchPresence(v)), nil
	})
	return nil
}

// forModel returns the session as it would be on a model's socket.
func (s *Session) forModel(m *state.Model) *Session {
	return &Session{Backend: s.Backend, Tag: s.Tag, Model: m}
}

func (s *Session) modelOf(tag string) (*state.Model, error) {
	parsed, err := names.ParseModelTag(tag)
	if err != nil {
		// A client that cannot find a model by name sends the name in place of the UUID.
		return nil, fmt.Errorf("%w: %q", rpc.ModelNotFound, strings.TrimPrefix(tag, "model-"))
	}
	m, err := s.State.Model(parsed.Id())
	if errors.Is(err, rpc.ModelNotFound) { // other clients learn how a removal ended only from this error
		if left, _ := s.State.LeftBehind(parsed.Id()); len(left) > 0 {
			err = fmt.Errorf("%w; it has left behind %s", err, strings.Join(left, "; "))
		}
	}
	return m, err
}

func (s *Session) modelInfo() (params.ModelInfo, error) {
	info, err := state.Read(s.Model, func(v state.View) (params.ModelInfo, error) { return v.Info(s.connected), nil })
	if err == nil {
		info.ControllerUUID, err = s.State.UUID()
	}
	return info, err
}

// modelDetails is modelInfo with the model's users and machines.
func (s *Session) modelDetails() (params.ModelInfo, error) {
	info, err := s.modelInfo()
	if err != nil {
		return info, err
	}
	info.Users = []params.ModelUser{{User: state.Admin, DisplayName: state.Admin, Access: "admin"}}
	info.Machines, err = state.Read(s.Model, state.View.ModelMachines)
	return info, err
}

func createModel(ctx context.Context, s *Session, args params.CreateModelArgs) (info params.ModelInfo, err error) {
	if args.OwnerTag != "" && args.OwnerTag != s.Tag.String() {
		return info, fmt.Errorf("user %q %w: there is only %s",
			strings.TrimPrefix(args.OwnerTag, "user-"), rpc.NotFound, s.Tag.Id())
	}
	m, err := s.State.AddModel(ctx, args.Name, strings.TrimPrefix(args.CloudTag, "cloud-"), settingsText(args.Config))
	if err != nil {
		return info, err
	}
	return s.forModel(m).modelInfo()
}

type modelInfos = params.Results[params.Result[params.ModelInfo]]

// eachModel calls visit for each model, and skips any model that is removed meanwhile.
func eachModel(ctx context.Context, s *Session, visit func(*Session) error) error {
	models, err := s.State.Models(ctx)
	for _, summary := range models {
		m, err := s.State.Model(summary.UUID)
		if err == nil {
			err = visit(s.forModel(m))
		}
		if err != nil && !errors.Is(err, rpc.ModelNotFound) {
			return err
		}
	}
	return err
}

func listModels(ctx context.Context, s *Session, _ rpc.None) (modelInfos, error) {
	list := modelInfos{Results: []params.Result[params.ModelInfo]{}}
	err := eachModel(ctx, s, func(s *Session) error {
		info, err := s.modelInfo()
		if err == nil {
			info.UserAccess = "admin"
			list.Results = append(list.Results, params.Result[params.ModelInfo]{Result: info})
		}
		return err
	})
	return list, err
}

func getModels(_ context.Context, s *Session, args params.Entities) (modelInfos, error) {
	return resultsOf(args.Entities, func(entity params.Entity) (result params.Result[params.ModelInfo]) {
		m, err := s.modelOf(entity.Tag)
		if err == nil {
			result.Result, err = s.forModel(m).modelDetails()
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

var errControllerModel = &rpc.Error{
	Code: rpc.NotValid, Message: "cannot destroy the controller's own model: destroy the controller instead",
}

func destroyModels(ctx context.Context, s *Session, args params.DestroyModelsArgs) (params.Outcomes, error) {
	return resultsOf(args.Models, func(arg params.DestroyModelArg) params.Outcome {
		m, err := s.modelOf(arg.Tag)
		if err != nil {
			return params.OutcomeOf(err)
		}
		return params.OutcomeOf(m.Change(ctx, func(t *state.Txn) error {
			if t.Model().Name == state.ControllerModel {
				return errControllerModel
			}
			return t.DestroyModel(arg)
		}))
	}), nil
}

// destroyController checks every model before it destroys any.
func destroyController(ctx context.Context, s *Session, args params.DestroyControllerArgs) (none rpc.None, err error) {
	if err := s.State.CheckNoMigration(); err != nil {
		return none, err
	}
	err = eachModel(ctx, s, func(s *Session) error {
		_, err := state.Read(s.Model, func(v state.View) (rpc.None, error) {
			if !args.DestroyModels && !v.IsEmpty() {
				return none, fmt.Errorf("%w: the model %q is not empty", rpc.BadRequest, v.Model().Name)
			}
			if args.DestroyStorage != nil && !*args.DestroyStorage {
				return none, v.CheckNoStorage()
			}
			return none, nil
		})
		return err
	})
	if err != nil {
		return none, err
	}
	arg := params.DestroyModelArg{DestroyStorage: true, Force: args.Force, MaxWait: args.MaxWait, Timeout: args.Timeout}
	err = eachModel(ctx, s, func(s *Session) error {
		return s.Model.Change(ctx, func(t *state.Txn) error { return t.DestroyModel(arg) })
	})
	if err != nil || args.ForceAfter == nil {
		return none, err
	}
	return none, s.State.AllowForce(ctx, time.Now().Add(*args.ForceAfter))
}

func watchRemoval(ctx context.Context, s *Session, seen rpc.Box[params.Entity]) (rpc.Box[params.Removal], error) {
	var box rpc.Box[params.Removal]
	m, err := s.modelOf(seen.Value.Tag)
	if err == nil {
		s := s.forModel(m)
		box, err = state.Watch(ctx, m, seen.Digest, func(v state.View) (params.Removal, error) {
			return v.Removal(s.watchPresence(v)), nil
		})
	}
	if errors.Is(err, rpc.ModelNotFound) {
		box.Value.Gone = true
		uuid := strings.TrimPrefix(seen.Value.Tag, "model-")
		if box.Value.Forced, err = s.State.WhyForced(uuid); err != nil {
			return box, err
		}
		box.Value.LeftBehind, err = s.State.LeftBehind(uuid)
	}
	return box, err
}
