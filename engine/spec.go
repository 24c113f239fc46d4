package engine

import (
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"
)

// spec is a manifold with all that is known about it.
type spec struct {
	dependency.Manifold
	*descriptor // shared, so edit only a clone
}

// descriptor is what dependency.Manifold has no room for. The manifold's Output and Start
// each return it when called with a private probe value. So the manifold is still an ordinary
// one, and keeps its descriptor if either function is replaced.
// A classic manifold's descriptor is empty.
type descriptor struct {
	key      string       // the name that its Key gives it
	provides reflect.Type // nil if unknown
	opaque   bool         // it is classic, so it may offer anything
	uses     map[string]use
	restart  *Restart
	policy   Policy
	once     bool
	invalid  error                // why its wiring function could not be recorded
	nested   dependency.Manifolds // its child graph, as declared
}

// use is how a manifold reads one input.
type use struct {
	kind  Use
	opens bool // kept apart, since housing may also make an opener a guest
	types []reflect.Type
}

var classic = &descriptor{opaque: true}

// describe pairs m with its descriptor.
func describe(m dependency.Manifold) *spec {
	s := &spec{Manifold: m, descriptor: classic}
	s.Inputs = slices.Clone(m.Inputs)
	if m.Output != nil {
		// A classic Output refuses the probe, or panics at the lack of a worker.
		_ = guard(func() error { return m.Output(nil, &s.descriptor) })
	}
	if s.descriptor == classic && isCarrier(m.Start) {
		var probe startProbe
		_, _ = m.Start(&probe)
		s.descriptor = new(*probe.descriptor)
		s.provides, s.opaque = nil, true // somebody has replaced Output
	}
	return s
}

type namedSpec struct {
	name string
	*spec
}

// describeAll describes the manifolds, in order of name.
func describeAll(manifolds dependency.Manifolds) []namedSpec {
	specs := make([]namedSpec, 0, len(manifolds))
	for name, m := range manifolds {
		specs = append(specs, namedSpec{name, describe(m)})
	}
	slices.SortFunc(specs, func(a, b namedSpec) int { return strings.Compare(a.name, b.name) })
	return specs
}

// clone returns a spec that is safe to edit.
func (s *spec) clone() *spec {
	c := &spec{Manifold: s.Manifold, descriptor: new(*s.descriptor)}
	c.uses = maps.Clone(s.uses)
	return c
}

// add records an input. Of two uses of one input, the more specific is kept.
func (s *spec) add(name string, kind Use, t reflect.Type) {
	if !slices.Contains(s.Inputs, name) {
		s.Inputs = append(s.Inputs, name)
	}
	u := s.uses[name]
	strength := []Use{UseMaybe, UseNeed, UseAwait, UseOpen, UseFlag, UseOccupy}
	if slices.Index(strength, kind) > slices.Index(strength, u.kind) {
		u.kind = kind
	}
	u.opens = u.opens || kind == UseOpen
	if t != nil && !slices.Contains(u.types, t) {
		u.types = append(slices.Clip(u.types), t)
	}
	if s.uses == nil {
		s.uses = map[string]use{}
	}
	s.uses[name] = u
}

func (s *spec) useOf(input string) Use {
	if u, ok := s.uses[input]; ok {
		return u.kind
	}
	return UseNeed
}

// manifold returns a manifold that carries the descriptor.
func (s *spec) manifold() dependency.Manifold {
	m := s.Manifold
	if s.Start != nil {
		m.Start = s.carry
	}
	m.Output = func(w worker.Worker, out any) error {
		if probe, ok := out.(**descriptor); ok {
			*probe = s.descriptor
			return nil
		}
		if s.Output == nil {
			return errNotExposed
		}
		return s.Output(w, out)
	}
	return m
}

// startProbe is the context with which describe asks spec.carry for the descriptor.
type startProbe struct {
	dependency.Context
	descriptor *descriptor
}

// carry is the Start of a described manifold. It answers a startProbe, and otherwise calls s.Start.
func (s *spec) carry(dc dependency.Context) (worker.Worker, error) {
	if probe, ok := dc.(*startProbe); ok {
		probe.descriptor = s.descriptor
		return nil, nil
	}
	if s.invalid != nil {
		return nil, s.invalid // the stock engine has not refused it
	}
	if s.restart != nil || s.policy != (Policy{}) {
		warnIfPolicyLost(runOf(StartContext(dc)))
	}
	return s.Start(dc)
}

// isCarrier reports whether start is spec.carry. Any other Start must not be probed,
// since that would start its worker.
func isCarrier(start dependency.StartFunc) bool {
	return reflect.ValueOf(start).Pointer() == reflect.ValueOf(new(spec).carry).Pointer()
}

// warnIfPolicyLost is called by a Start that has a policy. It warns if the engine did not find
// that policy when the manifold was installed.
func warnIfPolicyLost(r *run) {
	if r == nil || r.spec.restart != nil || r.spec.policy != (Policy{}) {
		return
	}
	r.edit(func(e *Engine) {
		if r.node.lastEnd == nil {
			e.logf(slog.LevelWarn, r.node, "has lost its Restart or Policy, since both its Start and its Output "+
				"were replaced; call Decorate after replacing them")
		}
	})
}
