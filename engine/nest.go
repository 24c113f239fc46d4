package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/worker/v3/dependency"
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
	return w.run(func(ctx context.Context, manifolds dependency.Manifolds) error {
		cfg := DefaultConfig()
		if r := runOf(ctx); r != nil {
			cfg = r.engine.cfg
			cfg.Name += "/" + r.node.name
			cfg.Filter, cfg.Metrics = nil, dependency.DefaultMetrics()
		}
		return Host(ctx, cfg, manifolds)
	}).manifold()
}

// Host runs manifolds on a new engine until ctx ends or a worker fails fatally,
// and returns that engine's error. If ctx is a worker's, the new engine appears
// under that worker in snapshots and events; cfg.Name should be unique in the tree.
//
// Host does not return while any of the workers is alive, even past StopTimeout,
// so that calling it again cannot start a second one.
func Host(ctx context.Context, cfg Config, manifolds dependency.Manifolds) error {
	child, err := New(cfg)
	if err != nil {
		return err
	}
	r := runOf(ctx)
	r.edit(func(*Engine) { r.attach(child) })
	defer r.edit(func(*Engine) {
		r.says().children = slices.DeleteFunc(r.said().children, func(c *Engine) bool { return c == child })
	})

	if err = child.InstallAll(manifolds); err != nil {
		child.Kill()
	}
	defer context.AfterFunc(ctx, child.Kill)()
	<-child.drained
	return cmp.Or(err, child.err)
}

func (r *run) attach(child *Engine) {
	r.says().children = append(r.said().children, child)
	child.events.mu.Lock()
	defer child.events.mu.Unlock()
	child.events.parent = &r.engine.events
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
			children = append(children, n.run.said().children...)
		}
	}
	return children
}
