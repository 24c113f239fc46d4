package facade

import (
	"context"
	"errors"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// userRemoveEach is userWriteEach for a method that removes things, and says what goes with each. The function tagOf
// gives the thing that an item removes.
func userRemoveEach[P, I any](
	t table, m rpc.Method[P, params.Removals], items func(P) []I, tagOf func(I) string, edit func(*state.Txn, I) error,
) {
	handle(t, m, modelUser, func(ctx context.Context, s *Session, args P) (params.Removals, error) {
		return resultsOf(items(args), func(item I) params.RemovalResult {
			return removeOne(ctx, s, tagOf(item), func(t *state.Txn) error { return edit(t, item) })
		}), nil
	})
}

func removeOne(ctx context.Context, s *Session, text string, edit func(*state.Txn) error) params.RemovalResult {
	var preview params.RemovalInfo // a change that is discarded has no result
	info, err := writeWithResult(ctx, s, func(t *state.Txn) (params.RemovalInfo, error) {
		if tag, err := names.ParseTag(text); err == nil { // edit refuses a bad tag
			preview = t.RemovalInfo(tag)
		}
		return preview, edit(t)
	})
	if errors.Is(err, errDryRun) {
		info, err = preview, nil
	}
	if err != nil {
		return params.RemovalResult{Outcome: params.OutcomeOf(err)}
	}
	return params.RemovalResult{Info: &info}
}
