// Package abort ends an action or a command that the user cancels while it is running.
package abort

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// watchDelay spares the controller a watch for the many actions that end at once.
const watchDelay = 200 * time.Millisecond

// ErrRequested is the cause of a context that has ended because the user cancelled its action.
var ErrRequested = errors.New("it was cancelled while it was running")

// Context returns the context to run an action in. It ends with [ErrRequested] if await returns nil, and keeps going
// if await fails. The caller must call stop, which waits for await to return.
func Context(ctx context.Context, await func(context.Context) error) (running context.Context, stop func()) {
	running, cancel := context.WithCancelCause(ctx)
	var awaiting sync.WaitGroup
	awaiting.Go(func() {
		if sleep.For(running, watchDelay) == nil && await(running) == nil {
			cancel(ErrRequested)
		}
	})
	return running, func() {
		cancel(nil)
		awaiting.Wait()
	}
}

// Requested reports whether an agent's unfinished actions say that one of them is to be aborted.
func Requested(actions []api.Action, id string) bool {
	return slices.ContainsFunc(actions, func(a api.Action) bool { return a.ID == id && a.Aborting })
}
