package facade

import (
	"context"
	"errors"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func addConditions(t table) { handle(t, params.WaitForStatus, modelUser, waitForStatus) }

func waitForStatus(ctx context.Context, s *Session, args params.WaitForStatusArgs) (found params.Settlement, _ error) {
	ctx, cancel := context.WithTimeout(ctx, args.Timeout)
	defer cancel()
	err := s.Model.Await(ctx, func(v state.View) (_ bool, err error) {
		found, err = v.CheckCondition(args.StatusCondition, s.watchPresence(v))
		return len(found.Errors) > 0 || len(found.Awaited) == 0, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return found, err
}
