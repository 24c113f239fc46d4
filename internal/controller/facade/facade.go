package facade

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/controller/cluster"
	"github.com/plenum-agents/plenum/internal/controller/hubcharms"
	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Backend is what the methods work on.
type Backend struct {
	State  *state.Controller
	Logs   *logs.Store
	Node   *cluster.Node
	CACert string

	// CAKeyFile, if set, is checked for status, since months may pass before a renewal needs it.
	CAKeyFile string

	HubCache string // the directory for downloads from hubs

	FindBinaries func(ctx context.Context, version, arch string) (binaries.Set, error)
	Upgraded     gate.Waiter // opens once the controller's upgrade steps have run; nil counts as open
}

// Session is a caller who has logged in.
type Session struct {
	Backend
	Tag   names.Tag
	Model *state.Model     // nil on the controller's own socket
	User  *state.UserLogin // nil unless the caller is the user

	// GoClient marks Juju's Go client, for the few replies that cannot suit both it and the other clients.
	GoClient bool

	// HubURL is where the user reaches the model's hub, if that is a directory.
	HubURL string

	watchers    watchers
	logWatchers watchers // of the logs of tasks
	invitations invitations
	pausedWait  pausedWait
	downloads   hubcharms.Downloads
}

// role is a set of kinds of caller.
type role uint8

const (
	controllerUser role = 1 << iota // the user, on the controller's socket
	modelUser                       // the user, on a model's socket
	modelAgent                      // the workers that a controller runs for a model
	machineAgent
	unitAgent
	consumer // another model, which may use one offer

	anyAgent = modelAgent | machineAgent | unitAgent
)

func (s *Session) role() role {
	switch s.Tag.(type) {
	case names.ControllerAgentTag:
		return modelAgent
	case names.MachineTag:
		return machineAgent
	case names.UnitTag:
		return unitAgent
	case names.ApplicationTag:
		return consumer
	}
	if s.Model == nil {
		return controllerUser
	}
	return modelUser
}

// Self returns the name that the state layer knows the calling agent by.
func (s *Session) Self() string {
	if s.role() == modelAgent {
		return state.ModelAgent
	}
	return s.Tag.Id()
}

type method struct {
	roles role
	call  func(context.Context, *Session, json.RawMessage) (any, error)

	request, reply reflect.Type // for checkArguments, and the test that pins their JSON
}

// table holds every method. Each file adds its methods with a function named add….
type table map[rpc.Name]method

var methods = func() table {
	t := table{}
	for _, add := range []func(table){
		addAgent, addMachine, addProvisioner, addUnit,
		addOffers, addLinks,
		addApplication, addAction, addClient, addModel, addMetrics, addResources, addCharms, addSecrets,
		addMachineManager, addModelManager, addUndertaker,
		addUpgrades,
		addAllWatcher, addTaskLogWatcher, addLibjuju, addBundle, addPlanning, addStorage,
		addMigration, addArrivals,
		addNodes, addCredentials,
		addConditions, addDescriptions,
		addExtensions,
		addSSHKeys,
	} {
		add(t)
	}
	return t
}()

// A handler answers one call. Its caller's role has already been checked.
type (
	handler[P, R any]      = func(context.Context, *Session, P) (R, error)
	handlerNoResult[P any] = func(context.Context, *Session, P) error
)

// handle adds a method that the given roles may call. All the other ways to add a method are built on it.
func handle[P, R any](t table, m rpc.Method[P, R], roles role, call handler[P, R]) {
	decodeAndCall := func(ctx context.Context, s *Session, raw json.RawMessage) (any, error) {
		var args P
		if len(raw) > 0 {
			if err := json.Unmarshal(raw, &args); err != nil {
				return nil, fmt.Errorf("%w: cannot decode the parameters of %v: %w", rpc.BadRequest, rpc.Name(m), err)
			}
		}
		return call(ctx, s, args)
	}
	t[rpc.Name(m)] = method{
		roles: roles, call: decodeAndCall, request: reflect.TypeFor[P](), reply: reflect.TypeFor[R](),
	}
}

// Call calls a method, if the caller's role allows it.
func (s *Session) Call(ctx context.Context, name rpc.Name, args json.RawMessage) (any, error) {
	if name.Version == 0 {
		name = newestVersion(name)
	}
	m, known := methods[name]
	switch {
	case !known:
		return nil, fmt.Errorf("%v, version %d, is %w", name, name.Version, rpc.NotImplemented)
	case m.roles&s.role() == 0:
		return nil, &rpc.Error{Code: rpc.Unauthorized, Message: "permission denied"}
	}
	if s.User != nil {
		if err := s.User.Check(); err != nil {
			return nil, err
		}
	}
	if err := s.checkServedWhileUpgrading(name); err != nil {
		return nil, err
	}
	// An agent sends the very types that the methods decode.
	if s.role()&(controllerUser|modelUser) != 0 {
		if err := checkArguments(name, m.request, args); err != nil {
			return nil, err
		}
	}
	if name == rpc.Name(params.DestroyMachines) {
		// python-libjuju starts to watch for the machine's removal only once it has the reply.
		s.watchers.delayDeltasUntilReply(ctx)
	}
	return m.call(s.withChangeKeys(ctx, name), s, args)
}

// newestVersion returns the method that a call without a version is for. Juju's Go client makes such calls to
// watchers, and to any facade that the login did not list.
func newestVersion(name rpc.Name) rpc.Name {
	for served := range methods {
		if served.Facade == name.Facade && served.Method == name.Method {
			name.Version = max(name.Version, served.Version)
		}
	}
	return name
}

// Facades lists the facades that the caller may use. It leaves out Plenum, the CLI's own facade, because python-libjuju
// would warn about an unknown facade at every login.
func (s *Session) Facades() (facades []rpc.Facade) {
	versions := map[string][]int{}
	for name := range methods {
		if s.MayCall(name) && name.Facade != "Plenum" && !slices.Contains(versions[name.Facade], name.Version) {
			versions[name.Facade] = append(versions[name.Facade], name.Version)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		facades = append(facades, rpc.Facade{Name: name, Versions: slices.Sorted(slices.Values(versions[name]))})
	}
	return facades
}

// MayCall reports whether the caller's role allows a method.
func (s *Session) MayCall(name rpc.Name) bool { return methods[name].roles&s.role() != 0 }

// Methods returns the name of every method.
func Methods() []rpc.Name { return slices.Collect(maps.Keys(methods)) }

// writeWithResult commits a change to the session's model, and returns the result of edit.
func writeWithResult[R any](ctx context.Context, s *Session, edit func(*state.Txn) (R, error)) (R, error) {
	return state.ChangeOnce(ctx, s.Model, nextChangeKey(ctx), edit)
}
