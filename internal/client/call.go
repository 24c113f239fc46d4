package client

import (
	"context"
	"errors"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// RetryDelay is the pause between attempts to reach a controller, and between polls.
const RetryDelay = 100 * time.Millisecond

// Connector is a [Session], or a type that embeds one.
type Connector interface {
	Connect(ctx context.Context) (*rpc.Client, error)
}

// Call calls an API method once.
func Call[P, R any](ctx context.Context, c Connector, method rpc.Method[P, R], args P) (result R, err error) {
	conn, err := c.Connect(ctx)
	if err != nil {
		return result, err
	}
	if err := wrench.Step(ctx, "before-"+method.Method); err != nil {
		return result, err
	}
	began := time.Now()
	result, err = method.Call(ctx, conn, args)
	took := time.Since(began).Round(time.Microsecond)
	if err != nil {
		logf(ctx, loggo.DEBUG, "%v failed after %v: %v", rpc.Name(method), took, err)
		return result, err
	}
	logf(ctx, loggo.DEBUG, "%v took %v", rpc.Name(method), took)
	return result, wrench.Step(ctx, "after-"+method.Method)
}

// Change calls a bulk method that returns only an error for each item, and joins those errors.
func Change[P any](ctx context.Context, c Connector, method rpc.Method[P, params.Outcomes], args P) error {
	outcomes, err := Call(ctx, c, method, args)
	for _, outcome := range outcomes.Results {
		err = errors.Join(err, outcome.Err())
	}
	return err
}

// CallWithRetry is [Call] for a method that is safe to repeat. It retries through an outage of up to a minute.
func CallWithRetry[P, R any](ctx context.Context, c Connector, method rpc.Method[P, R], args P) (R, error) {
	return Retry(ctx, func() (R, error) { return Call(ctx, c, method, args) })
}

// Retry repeats some calls until they no longer fail with an outage, for up to a minute.
func Retry[R any](ctx context.Context, calls func() (R, error)) (R, error) {
	deadline := time.Now().Add(time.Minute)
	for {
		result, err := calls()
		if !IsOutage(err) || time.Now().After(deadline) {
			return result, err
		}
		if sleep.For(ctx, RetryDelay) != nil {
			return result, err
		}
	}
}

// unreachableError is a failure to connect, after which another attempt may succeed.
type unreachableError struct{ error }

// IsOutage reports whether err means only that the controller is down or restarting.
func IsOutage(err error) bool {
	_, unreachable := errors.AsType[unreachableError](err)
	return unreachable || errors.Is(err, rpc.ErrConnectionLost) || errors.Is(err, rpc.TryAgain)
}

// ListModels returns the UUIDs of a controller's models, by name.
func ListModels(ctx context.Context, controller Connector) (map[string]string, error) {
	list, err := Call(ctx, controller, params.ListModels, rpc.None{})
	uuids := map[string]string{}
	for _, item := range list.Results {
		uuids[item.Result.Name] = item.Result.UUID
	}
	return uuids, err
}
