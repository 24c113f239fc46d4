package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"
	"go.uber.org/goleak"

	"github.com/plenum-agents/plenum/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBoom = errors.New("boom")

// rig is an engine on fake time, with a journal that workers and the logger write to.
type rig struct {
	*engine.Engine
	t *testing.T

	mu      sync.Mutex
	journal []string
	logs    []string
}

// withRig runs a test in a synctest bubble, which also fails it if a goroutine is left.
func withRig(t *testing.T, test func(*testing.T, *rig), configure ...func(*engine.Config)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		cfg := engine.DefaultConfig()
		cfg.Logger = r
		for _, edit := range configure {
			edit(&cfg)
		}
		var err error
		if r.Engine, err = engine.New(cfg); err != nil {
			t.Fatal(err)
		}
		defer func() {
			r.Kill()
			_ = r.Wait()
		}()
		test(t, r)
	})
}

func (r *rig) Tracef(string, ...any) {}
func (r *rig) Debugf(string, ...any) {}
func (r *rig) Infof(string, ...any)  {}

func (r *rig) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logs = append(r.logs, fmt.Sprintf(format, args...))
}

func (r *rig) Warningf(format string, args ...any) { r.Errorf("WARNING "+format, args...) }

func (r *rig) logged() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.logs)
}

func (r *rig) note(entry string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.journal = append(r.journal, entry)
}

// take returns the journal's entries since it was last taken.
func (r *rig) take() []string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := r.journal
	r.journal = nil
	return entries
}

func (r *rig) wantJournal(want ...string) {
	r.t.Helper()
	if got := r.take(); !slices.Equal(got, want) {
		r.t.Fatalf("journal is %q, want %q", got, want)
	}
}

func (r *rig) install(manifolds dependency.Manifolds) {
	r.t.Helper()
	r.must(r.InstallAll(manifolds))
}

// must checks a change to the engine, and lets it take effect.
func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
	synctest.Wait()
}

func (r *rig) status(name string) engine.Status { return r.Snapshot().Manifolds[name] }

func (r *rig) wantState(want engine.State, names ...string) {
	r.t.Helper()
	synctest.Wait()
	for _, name := range names {
		if got := r.status(name).State; got != want {
			r.t.Fatalf("%s is %q, want %q: %v", name, got, want, r.Why(name))
		}
	}
}

// pass moves fake time on.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	text := fmt.Sprint(got)
	for _, part := range parts {
		_, rest, found := strings.Cut(text, part)
		if !found {
			t.Fatalf("want %q, in order, in:\n%v", parts, got)
		}
		text = rest
	}
}

// stub is a classic worker whose methods a test can take over.
type stub struct {
	exit   chan error
	done   chan struct{}
	err    error
	onKill func()
}

func newStub() *stub {
	s := &stub{exit: make(chan error, 1), done: make(chan struct{})}
	s.onKill = func() { s.end(nil) }
	return s
}

func (s *stub) end(err error) {
	select {
	case s.exit <- err:
		s.err = err
		close(s.done)
	default:
	}
}

func (s *stub) Kill() { s.onKill() }

func (s *stub) Wait() error {
	<-s.done
	return s.err
}

// classic returns a manifold that needs all of its inputs.
func classic(start func() (worker.Worker, error), inputs ...string) dependency.Manifold {
	return dependency.Manifold{Inputs: inputs, Start: func(dc dependency.Context) (worker.Worker, error) {
		for _, input := range inputs {
			if err := dc.Get(input, nil); err != nil {
				return nil, err
			}
		}
		return start()
	}}
}

func returning(w worker.Worker, inputs ...string) dependency.Manifold {
	return classic(func() (worker.Worker, error) { return w, nil }, inputs...)
}

func failing(err error, inputs ...string) dependency.Manifold {
	return classic(func() (worker.Worker, error) { return nil, err }, inputs...)
}

// run returns a typed manifold that needs all of its inputs.
func run(fn func(context.Context) error, inputs ...string) dependency.Manifold {
	return engine.Run(func(in *engine.In) struct{} {
		for _, input := range inputs {
			in.After(input)
		}
		return struct{}{}
	}, func(ctx context.Context, _ struct{}) error { return fn(ctx) })
}

func idle(inputs ...string) dependency.Manifold {
	return run(func(ctx context.Context) error { <-ctx.Done(); return nil }, inputs...)
}

// journaled returns a manifold whose worker takes a while to stop, and says what happens to it.
func (r *rig) journaled(name string, inputs ...string) dependency.Manifold {
	return classic(func() (worker.Worker, error) {
		r.note(name + " start")
		s := newStub()
		s.onKill = sync.OnceFunc(func() {
			r.note(name + " kill")
			<-time.After(100 * time.Millisecond)
			r.note(name + " end")
			s.end(nil)
		})
		return s, nil
	}, inputs...)
}

// optional makes m start whether or not the given inputs are running.
func optional(m dependency.Manifold, inputs ...string) dependency.Manifold {
	m.Inputs = append(m.Inputs, inputs...)
	return m
}
