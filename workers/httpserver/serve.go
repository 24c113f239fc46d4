package httpserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// Serve returns a manifold that answers a server's requests with the handler that wire builds.
// A request's context has the values of the worker's, so [engine.Logger] works in a handler.
//
// The worker ends only when its requests have, so its inputs outlive them. Requests that are
// still running near its deadline are cancelled and cut off, and the worker then fails.
// A hijacked connection, such as a WebSocket, counts as a request only until its handler returns.
func Serve(server engine.Key[*Server], wire func(*engine.In) http.Handler) dependency.Manifold {
	return engine.Serve(func(in *engine.In) serveConfig {
		return serveConfig{server: server.Need(in), handler: wire(in)}
	}, serve)
}

// Draining returns a channel that is closed when the handler of a request is asked to stop.
// A handler that streams without end should return then. ctx is the request's.
func Draining(ctx context.Context) <-chan struct{} {
	draining, _ := ctx.Value(drainingKey{}).(<-chan struct{})
	return draining
}

type drainingKey struct{}

type serveConfig struct {
	server  *Server
	handler http.Handler
}

func serve(ctx context.Context, cfg serveConfig, ready func()) error {
	if cfg.handler == nil {
		return errors.New("cannot serve: the handler is nil")
	}
	lifetime, cutOff := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), drainingKey{}, ctx.Done()))
	defer cutOff()
	a := &attachment{handler: cfg.handler, lifetime: lifetime}
	if err := cfg.server.attach(a); err != nil {
		return err
	}
	ready()
	<-ctx.Done()

	began := time.Now()
	stopCtx, cancel := engine.StopContext(ctx)
	defer cancel()
	defer context.AfterFunc(stopCtx, cutOff)()
	defer engine.Note(ctx, "draining requests")()
	if stop, _ := engine.StopOf(ctx); stop.Cause == engine.CauseShutdown {
		// No handler will follow, so stop accepting. Requests that outlast stopCtx are reported below.
		_ = cfg.server.http.Shutdown(stopCtx)
	}
	cfg.server.detach()
	a.requests.Wait()
	if n := a.cutOff.Load(); n > 0 {
		return fmt.Errorf("cannot drain within %v: requests cut off: %d", time.Since(began).Round(time.Millisecond), n)
	}
	return nil
}

// attachment is one worker's handler, and its requests in flight.
type attachment struct {
	handler  http.Handler
	lifetime context.Context // has the worker's values, and ends when its time to drain is up
	requests sync.WaitGroup
	cutOff   atomic.Int64
}

// serve answers a request that has been admitted.
func (a *attachment) serve(w http.ResponseWriter, r *http.Request) {
	defer a.requests.Done()
	ctx, cancel := context.WithCancel(requestContext{Context: r.Context(), worker: a.lifetime})
	defer cancel()

	interrupted := make(chan struct{})
	stop := context.AfterFunc(a.lifetime, func() {
		defer close(interrupted)
		a.cutOff.Add(1)
		// A handler that waits for a slow client does not look at its context.
		controller := http.NewResponseController(w)
		_ = errors.Join(controller.SetReadDeadline(time.Now()), controller.SetWriteDeadline(time.Now()))
		cancel()
	})
	defer func() {
		if !stop() {
			<-interrupted // w must not be used once the request is over
		}
	}()

	// The goroutine is the listener's, but a request that hangs belongs in the stacks of the handler's manifold.
	pprof.SetGoroutineLabels(a.lifetime)
	defer pprof.SetGoroutineLabels(r.Context())
	a.handler.ServeHTTP(w, r.WithContext(ctx))
}

// requestContext is a request's context, with the worker's values behind its own.
type requestContext struct {
	context.Context
	worker context.Context
}

func (c requestContext) Value(key any) any {
	if value := c.Context.Value(key); value != nil {
		return value
	}
	return c.worker.Value(key)
}
