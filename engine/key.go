package engine

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/juju/worker/v3/dependency"
)

// Key names a manifold and gives the type of value that it offers:
//
//	var Conn = engine.Key[*api.Conn]("api-caller")
//
// The manifold may be a classic one, if its Output can fill in a *T.
type Key[T any] string

// Name returns the name to install the manifold under.
func (k Key[T]) Name() string { return string(k) }

// Need returns the input's value. The worker is missing while the input is not running.
func (k Key[T]) Need(in *In) T { return k.read(in, UseNeed) }

// Maybe returns the input's value, or the zero value while it is not running.
// The worker is restarted when that changes.
func (k Key[T]) Maybe(in *In) T { return k.read(in, UseMaybe) }

// Opens is Need for a gate that the worker opens or a fortress that it guards.
// Saying so lets [Check] find deadlocks, and [Engine.Why] name who is to open it.
func (k Key[T]) Opens(in *In) T { return k.read(in, UseOpen) }

// Awaits is Need for a gate or fortress that must be open before the worker can do its job.
func (k Key[T]) Awaits(in *In) T { return k.read(in, UseAwait) }

func (k Key[T]) read(in *In, kind Use) T {
	var value T
	if !in.read(k.Name(), kind, reflect.TypeFor[T](), &value) {
		var zero T
		return zero
	}
	return value
}

// In gives a wiring function its inputs.
//
// A wiring function runs once when the manifold is made, to record which inputs
// it uses, and again at each start. While recording it sees only zero values, so
// it should assign them and do no more. If it panics then, as by reading a field
// through a nil pointer, Install and [Check] refuse the manifold and say why.
type In struct {
	spec *spec
	dc   dependency.Context // nil while recording
	last string             // the input that was recorded last
	err  error
}

// After makes the worker need the named manifold without reading a value from it.
func (in *In) After(name string) { in.read(name, UseNeed, nil, nil) }

// read records an input, or gets it and reports whether it was there.
func (in *In) read(name string, kind Use, t reflect.Type, out any) bool {
	if in.dc == nil {
		in.spec.add(name, kind, t)
		in.last = name
		return false
	}
	if _, recorded := in.spec.uses[name]; !recorded {
		// This outranks a missing input: waiting would never fix it.
		in.err = fmt.Errorf("the wiring function reads %q at start, but did not when it was recorded: "+
			"it must read the same keys every time", name)
		return false
	}
	err := in.dc.Get(name, out)
	switch missing := errors.Is(err, dependency.ErrMissing); {
	case err == nil:
		return true
	case in.err != nil, missing && kind == UseMaybe:
	case missing:
		in.err = err
	default:
		in.err = fmt.Errorf("cannot read input %q: %w", name, err)
	}
	return false
}

// Fixed is the wiring function of a worker that has no inputs.
func Fixed[C any](cfg C) func(*In) C {
	return func(*In) C { return cfg }
}

// wiring is a wiring function whose inputs have been recorded.
type wiring[C any] struct {
	*spec
	wire func(*In) C
}

// recordWiring runs wire on zero values, and also returns the config that it made of them.
func recordWiring[C any](wire func(*In) C) (wiring[C], C) {
	in := &In{spec: &spec{descriptor: &descriptor{}}}
	var cfg C
	if panicked := guard(func() error { cfg = wire(in); return nil }); panicked != nil {
		after := ""
		if in.last != "" {
			after = fmt.Sprintf(" after reading %q", in.last)
		}
		in.spec.invalid = fmt.Errorf("the wiring function panicked%s: it first runs on zero values, to record its "+
			"inputs, so put the input itself in the config and use it in the worker: %w", after, panicked)
	}
	return wiring[C]{spec: in.spec, wire: wire}, cfg
}

func (w wiring[C]) config(dc dependency.Context) (C, error) {
	in := &In{spec: w.spec, dc: dc}
	var cfg C
	// A wiring function that does more than assign may trip over the zero value
	// of a missing input. The missing input is then the error to report.
	panicked := guard(func() error { cfg = w.wire(in); return nil })
	if in.err != nil {
		return cfg, in.err
	}
	return cfg, panicked
}
