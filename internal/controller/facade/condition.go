package facade

import (
	"context"
	"errors"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func addConditions(t table) { handle(t, params.WaitForStatus, modelUser, waitForStatus) }

func waitForStatus(ctx context.Context, s *Session, args params.WaitForStatusArgs) (found params.Settlement, _ error) {
	checker, err := state.NewConditionChecker(args.StatusCondition, s.connected)
	if err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(ctx, args.Timeout)
	defer cancel()
	presence := s.Node.FollowPresence(s.Model.UUID)
	err = s.Model.Await(ctx, func(v state.View) (_ bool, err error) {
		v.WakeOn(s.Node.NextPresence())
		v.WakeAt(time.Now().Add(renewalTime)) // an idle checker keeps other models' changes in memory
		found, err = checker.Check(v, presence.Take())
		return len(found.Errors) > 0 || len(found.Awaited) == 0, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return found, err
}
