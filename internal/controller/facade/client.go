package facade

import (
	"context"
	"errors"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/params"
	"github.com/plenum-agents/plenum/internal/rpc"
)

func addClient(t table) {
	handle(t, params.Ping, controllerUser|modelUser|anyAgent|consumer, func(context.Context, *Session, rpc.None) (rpc.None, error) {
		return rpc.None{}, nil
	})
	handle(t, params.GetFilteredStatus, modelUser, func(_ context.Context, s *Session, args params.StatusPatterns) (params.FullStatus, error) {
		status, err := state.Read(s.Model, func(v state.View) (params.FullStatus, error) {
			return s.withControllerUpgrade(v.FullStatus(s.connected))
		})
		if err != nil {
			return status, err
		}
		return status.Filter(args.Patterns)
	})
	view(t, params.StatusHistory, statusHistory)
	handle(t, params.Wait, modelUser, wait)
}

func statusHistory(v state.View, args params.HistoryRequests) (params.Results[params.History], error) {
	return results(args.Requests, func(request params.HistoryRequest) (result params.History) {
		tag, err := names.ParseTag(request.Tag)
		if err == nil {
			result.History.Statuses, err = v.History(tag, request.Kind, request.Filter.Size)
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}

func wait(ctx context.Context, s *Session, args params.WaitArgs) (found params.Settlement, err error) {
	ctx, cancel := context.WithTimeout(ctx, args.Timeout)
	defer cancel()
	err = s.withPresence(ctx, func(ctx context.Context) error {
		return s.Model.Await(ctx, func(v state.View) (bool, error) {
			found = v.Settlement(s.connected)
			return len(found.Errors) > 0 || len(found.Awaited) == 0, nil
		})
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return found, err
}

// withPresence starts a wait again whenever an agent comes or goes.
func (s *Session) withPresence(ctx context.Context, await func(context.Context) error) error {
	for {
		look, stop := until(ctx, s.Node.NextPresence())
		err := await(look)
		stop()
		if !errors.Is(err, context.Canceled) || errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
	}
}

// until returns a context that also ends when done is closed.
func until(ctx context.Context, done <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-done:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
