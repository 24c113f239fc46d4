package facade

import (
	"context"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// agentFacade turns methods of the state layer into methods for agents. The name
// that each acts for comes from the login and never from the call, so an agent
// can touch only its own entity.
type agentFacade struct {
	table table
	name  string
	roles role
}

func methodOf[P, R any](f agentFacade, name string) rpc.Method[rpc.Box[P], rpc.Box[R]] {
	return rpc.Method[rpc.Box[P], rpc.Box[R]]{Facade: f.name, Version: 1, Method: name}
}

func ask[P, R any](f agentFacade, name string, call func(context.Context, *Session, P) (R, error)) {
	handle(f.table, methodOf[P, R](f, name), f.roles, func(ctx context.Context, s *Session, arg rpc.Box[P]) (rpc.Box[R], error) {
		result, err := call(ctx, s, arg.Value)
		return rpc.Box[R]{Value: result}, err
	})
}

func do[P any](f agentFacade, name string, call func(context.Context, *Session, P) error) {
	ask(f, name, func(ctx context.Context, s *Session, arg P) (rpc.None, error) { return rpc.None{}, call(ctx, s, arg) })
}

func lookUp[P, R any](f agentFacade, name string, get func(v state.View, self string, arg P) (R, error)) {
	ask(f, name, func(_ context.Context, s *Session, arg P) (R, error) {
		return state.Read(s.Model, func(v state.View) (R, error) { return get(v, s.Self(), arg) })
	})
}

func read[R any](f agentFacade, name string, get func(v state.View, self string) (R, error)) {
	lookUp(f, name, func(v state.View, self string, _ rpc.None) (R, error) { return get(v, self) })
}

func watch[R any](f agentFacade, name string, get func(v state.View, self string) (R, error)) {
	handle(f.table, methodOf[rpc.None, R](f, name), f.roles, func(ctx context.Context, s *Session, seen rpc.Box[rpc.None]) (rpc.Box[R], error) {
		return state.Watch(ctx, s.Model, seen.Digest, func(v state.View) (R, error) { return get(v, s.Self()) })
	})
}

func write[P any](f agentFacade, name string, edit func(t *state.Txn, self string, arg P) error) {
	do(f, name, func(ctx context.Context, s *Session, arg P) error {
		return s.Model.Change(ctx, func(t *state.Txn) error { return edit(t, s.Self(), arg) })
	})
}

func writeEvenIfFrozen[P any](f agentFacade, name string, edit func(t *state.Txn, self string, arg P) error) {
	do(f, name, func(ctx context.Context, s *Session, arg P) error {
		return s.Model.ChangeEvenIfFrozen(ctx, func(t *state.Txn) error { return edit(t, s.Self(), arg) })
	})
}

func noArg(edit func(t *state.Txn, self string) error) func(*state.Txn, string, rpc.None) error {
	return func(t *state.Txn, self string, _ rpc.None) error { return edit(t, self) }
}

func noSelf[P any](edit func(*state.Txn, P) error) func(*state.Txn, string, P) error {
	return func(t *state.Txn, _ string, arg P) error { return edit(t, arg) }
}

func ofModel[R any](get func(state.View) (R, error)) func(state.View, string) (R, error) {
	return func(v state.View, _ string) (R, error) { return get(v) }
}
