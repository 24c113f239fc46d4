package facade

import (
	"context"
	"errors"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The functions named user… add a method that only the user may call, on a model's socket.

// userRead adds a method that only reads the model.
func userRead[P, R any](t table, m rpc.Method[P, R], get func(state.View, P) (R, error)) {
	handle(t, m, modelUser, func(_ context.Context, s *Session, args P) (R, error) {
		return state.Read(s.Model, func(v state.View) (R, error) { return get(v, args) })
	})
}

// userWrite adds a method that commits one change.
func userWrite[P, R any](t table, m rpc.Method[P, R], edit func(*state.Txn, P) (R, error)) {
	handle(t, m, modelUser, func(ctx context.Context, s *Session, args P) (R, error) {
		return writeWithResult(ctx, s, func(t *state.Txn) (R, error) { return edit(t, args) })
	})
}

// userWriteEach adds a method that commits a separate change for each item of its request.
func userWriteEach[P, I any](
	t table, m rpc.Method[P, params.Outcomes], items func(P) []I, edit func(*state.Txn, I) error,
) {
	handle(t, m, modelUser, func(ctx context.Context, s *Session, args P) (params.Outcomes, error) {
		return writeEach(ctx, s, items(args), edit), nil
	})
}

// writeEach commits a separate change for each item, so one item's failure does not stop the others.
func writeEach[I any](ctx context.Context, s *Session, items []I, edit func(*state.Txn, I) error) params.Outcomes {
	return resultsOf(items, func(item I) params.Outcome {
		_, err := writeWithResult(ctx, s, func(t *state.Txn) (rpc.None, error) { return rpc.None{}, edit(t, item) })
		if errors.Is(err, errDryRun) {
			err = nil
		}
		return params.OutcomeOf(err)
	})
}

var errDryRun = errors.New("dry run")

// discardIf returns the error for an edit of writeEach that has ended with err. A dry run makes all the checks of the
// real change, and then discards its writes.
func discardIf(dryRun bool, err error) error {
	if dryRun && err == nil {
		return errDryRun
	}
	return err
}

// resultsOf returns the answer to each item, in order.
func resultsOf[I, R any](items []I, answer func(I) R) params.Results[R] {
	answers := make([]R, len(items))
	for i, item := range items {
		answers[i] = answer(item)
	}
	return params.Results[R]{Results: answers}
}
