package facade

import (
	"context"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The functions named agent… add a method of the state layer to the table as a method for agents. They take the name
// of the calling agent, self, from the login and never from the request, so an agent can act only as itself.

// agentRead adds a method that takes no argument and only reads the model.
func agentRead[R any](t table, m rpc.AgentCall[rpc.None, R], roles role, get func(state.View, string) (R, error)) {
	agentReadWithArg(t, m, roles, func(v state.View, self string, _ rpc.None) (R, error) { return get(v, self) })
}

// agentReadWithArg adds a method that only reads the model.
func agentReadWithArg[P, R any](
	t table, m rpc.AgentCall[P, R], roles role, get func(state.View, string, P) (R, error),
) {
	handleBoxed(t, m, roles, func(_ context.Context, s *Session, arg P) (R, error) {
		return state.Read(s.Model, func(v state.View) (R, error) { return get(v, s.Self(), arg) })
	})
}

// agentWatch adds a method that reads the model, and replies once the result differs from what the caller last saw.
func agentWatch[R any](t table, m rpc.AgentWatch[rpc.None, R], roles role, get func(state.View, string) (R, error)) {
	handle(t, m.Boxed(), roles, func(ctx context.Context, s *Session, seen rpc.Box[rpc.None]) (rpc.Box[R], error) {
		return state.Watch(ctx, s.Model, seen.Digest, func(v state.View) (R, error) { return get(v, s.Self()) })
	})
}

// agentEdit changes the model on behalf of the agent called self.
type agentEdit[P any] = func(t *state.Txn, self string, arg P) error

// agentWrite adds a method that commits one change to the model.
func agentWrite[P any](t table, m rpc.AgentCall[P, rpc.None], roles role, edit agentEdit[P]) {
	handleBoxedNoResult(t, m, roles, func(ctx context.Context, s *Session, arg P) error {
		return s.Model.Change(ctx, func(t *state.Txn) error { return edit(t, s.Self(), arg) })
	})
}

// agentWriteEvenIfFrozen is agentWrite for a change that is allowed while a migration has frozen the model.
func agentWriteEvenIfFrozen[P any](t table, m rpc.AgentCall[P, rpc.None], roles role, edit agentEdit[P]) {
	handleBoxedNoResult(t, m, roles, func(ctx context.Context, s *Session, arg P) error {
		return s.Model.ChangeEvenIfFrozen(ctx, func(t *state.Txn) error { return edit(t, s.Self(), arg) })
	})
}

// agentWriteWithResult is agentWrite for a change that has a result.
func agentWriteWithResult[P, R any](
	t table, m rpc.AgentCall[P, R], roles role, edit func(*state.Txn, string, P) (R, error),
) {
	handleBoxed(t, m, roles, func(ctx context.Context, s *Session, arg P) (R, error) {
		return writeWithResult(ctx, s, func(t *state.Txn) (R, error) { return edit(t, s.Self(), arg) })
	})
}

// handleBoxed is [handle] for a method of package agentrpc that needs more than one read or one change.
func handleBoxed[P, R any](t table, m rpc.AgentCall[P, R], roles role, call handler[P, R]) {
	handle(t, m.Boxed(), roles, func(ctx context.Context, s *Session, arg rpc.Box[P]) (rpc.Box[R], error) {
		result, err := call(ctx, s, arg.Value)
		return rpc.Box[R]{Value: result}, err
	})
}

// handleBoxedNoResult is handleBoxed for a method that has no result.
func handleBoxedNoResult[P any](t table, m rpc.AgentCall[P, rpc.None], roles role, call handlerNoResult[P]) {
	handleBoxed(t, m, roles, func(ctx context.Context, s *Session, arg P) (rpc.None, error) {
		return rpc.None{}, call(ctx, s, arg)
	})
}

// noArg adapts an edit that takes no argument.
func noArg(edit func(t *state.Txn, self string) error) agentEdit[rpc.None] {
	return func(t *state.Txn, self string, _ rpc.None) error { return edit(t, self) }
}

// noSelf adapts an edit that does not depend on which agent calls it.
func noSelf[P any](edit func(*state.Txn, P) error) agentEdit[P] {
	return func(t *state.Txn, _ string, arg P) error { return edit(t, arg) }
}

// ofModel adapts a read that does not depend on which agent calls it.
func ofModel[R any](get func(state.View) (R, error)) func(state.View, string) (R, error) {
	return func(v state.View, _ string) (R, error) { return get(v) }
}

// ofModelNoError is ofModel for a read that cannot fail.
func ofModelNoError[R any](get func(state.View) R) func(state.View, string) (R, error) {
	return func(v state.View, _ string) (R, error) { return get(v), nil }
}
