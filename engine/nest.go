package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/internal/base/cancellation"
)

// Nested returns a manifold that runs a graph of its own, on an engine configured
// like the outer one and named OUTER/MANIFOLD. To pass an input in, offer it again:
//
//	engine.Nested(func(in *engine.In) dependency.Manifolds {
//		return dependency.Manifolds{
//			Store.Name(): engine.Value(Store, Store.Need(in)),
//			"indexer":    indexer,
//		}
//	})
//
// A fatal error inside becomes this manifold's error, which a Filter can reinterpret.
func Nested(wire func(*In) dependency.Manifolds) dependency.Manifold {
	w, declared := recordWiring(wire)
	w.nested = declared
	return serve(w, func(ctx context.Context, manifolds dependency.Manifolds, ready func()) error {
		return Nest(ctx, func(_ context.Context, child *Engine) error {
			if err := child.InstallAll(manifolds); err != nil {
				return err
			}
			ready() // only now, since an empty engine would pass for ready
			return nil
		})
	}).manifold()
}

// Nest is [Host] for a worker that edits its graph while the graph runs. The engine is
// configured and named like that of [Nested], and starts empty. If manage returns an
// error the engine is shut down; after nil it keeps running. The context given to manage
// also ends when the engine has stopped.
func Nest(ctx context.Context, manage func(ctx context.Context, child *Engine) error) error {
	cfg := DefaultConfig()
	if r := runOf(ctx); r != nil {
		cfg = r.engine.cfg
		cfg.Name += "/" + r.node.name
		cfg.Filter, cfg.Metrics = nil, dependency.DefaultMetrics()
	}
	return host(ctx, cfg, manage)
}

// Host runs manifolds on a new engine until ctx ends or a worker fails fatally,
// and returns that engine's error. If ctx is a worker's, the new engine appears
// under that worker in snapshots and events; cfg.Name should be unique in the tree.
//
// Host does not return while any of the workers is alive, even past StopTimeout,
// so that calling it again cannot start a second one.
func Host(ctx context.Context, cfg Config, manifolds dependency.Manifolds) error {
	return host(ctx, cfg, func(_ context.Context, child *Engine) error { return child.InstallAll(manifolds) })
}

func host(ctx context.Context, cfg Config, manage func(context.Context, *Engine) error) error {
	child, err := New(cfg)
	if err != nil {
		return err
	}
	r := runOf(ctx)
	r.edit(func(*Engine) { r.attach(child) })
	defer r.detach(child)
	defer context.AfterFunc(ctx, func() { child.stopFor(r.nestedStop()) })()

	managing, cancel := context.WithCancel(ctx)
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		<-child.done
		cancel()
		<-child.drained
	}()
	err = guard(func() error { return manage(managing, child) })
	refused := errors.Is(err, ErrShuttingDown) && child.isShuttingDown() // the error may be another engine's
	if refused || (managing.Err() != nil && cancellation.Only(err)) {
		err = nil // manage has only noticed a stop that began elsewhere
	} else if err != nil {
		child.stopFor(Stop{Cause: CauseError})
	}
	<-drained
	return cmp.Or(child.err, err)
}

func (e *Engine) isShuttingDown() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.dying()
}

// nestedStop returns what the workers of r's nested engine are told when its context ends.
func (r *run) nestedStop() Stop {
	reason := Stop{Cause: CauseShutdown}
	r.edit(func(e *Engine) {
		if r.stop == nil {
			reason.Cause = CauseUninstall // the host goes on without the nested engine
			return
		}
		reason = e.stopOf(r)
		if r.spec.policy.StopTimeout == 0 {
			reason.Deadline = e.shutdownDeadline() // each nested worker has its own time
		}
	})
	return reason
}

func (r *run) attach(child *Engine) {
	r.children = append(r.children, child)
	child.feedTo(r.engine.feed.Load())
	child.events.mu.Lock()
	defer child.events.mu.Unlock()
	child.events.parent = &r.engine.events
}

// detach removes a nested engine that has stopped. If the outer engine is shutting
// down, the errors of the nested workers count as errors of that shutdown.
func (r *run) detach(child *Engine) {
	stopErr := child.StopError()
	r.edit(func(e *Engine) {
		r.children = slices.DeleteFunc(r.children, func(c *Engine) bool { return c == child })
		if stopErr != nil && e.dying() {
			e.stopErrors = append(e.stopErrors, stopErr)
		}
	})
}

// Find returns the engine with the given name: e, or one nested in it at any
// depth. It returns nil if there is none.
func (e *Engine) Find(name string) *Engine {
	if name == e.cfg.Name {
		return e
	}
	for _, child := range e.children() {
		if found := child.Find(name); found != nil {
			return found
		}
	}
	return nil
}

func (e *Engine) children() (children []*Engine) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, n := range e.nodes {
		if n.run != nil {
			children = append(children, n.run.children...)
		}
	}
	return children
}
