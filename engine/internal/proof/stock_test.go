package proof_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// anyEngine is what the two engines have in common.
type anyEngine interface {
	worker.Worker
	dependency.Installer
	dependency.Reporter
}

// stage is where a script is played, on either engine.
type stage struct {
	anyEngine

	mu    sync.Mutex
	exits map[string]chan error // of the running workers
	holds map[string][]string   // the inputs that each was given
	seen  []string              // what the script has observed
}

// playOnBoth returns what a script observes on each engine. That ends with the error of Wait.
func playOnBoth(t *testing.T, script func(*stage), configure func(*dependency.EngineConfig)) (stock, ours []string) {
	play := func(newEngine func(engine.Config) (anyEngine, error)) (seen []string) {
		synctest.Test(t, func(t *testing.T) {
			cfg := engine.DefaultConfig()
			cfg.Logger = silence{}
			if configure != nil {
				configure(&cfg.EngineConfig)
			}
			e, err := newEngine(cfg)
			if err != nil {
				t.Fatal(err)
			}
			s := &stage{anyEngine: e, exits: map[string]chan error{}, holds: map[string][]string{}}
			script(s)
			s.see("wait: %s", kindOf(worker.Stop(e)))
			seen = s.seen
		})
		return seen
	}
	return play(func(cfg engine.Config) (anyEngine, error) { return dependency.NewEngine(cfg.EngineConfig) }),
		play(func(cfg engine.Config) (anyEngine, error) { return engine.New(cfg) })
}

func (s *stage) see(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, fmt.Sprintf(format, args...))
}

// kindOf reduces an error, or its text, to what both engines must agree on.
func kindOf(err any) string {
	if err == nil {
		return "nil"
	}
	for _, kind := range []error{dependency.ErrMissing, dependency.ErrBounce, errBoom, errFatal} {
		if strings.Contains(fmt.Sprint(err), kind.Error()) {
			return kind.Error()
		}
	}
	return "other"
}

// rest lets the engine come to rest, and observes each manifold's state, inputs and error.
func (s *stage) rest() {
	time.Sleep(time.Hour)
	synctest.Wait()
	report := s.Report()
	s.see("engine %s", report[dependency.KeyState])
	manifolds := report[dependency.KeyManifolds].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(manifolds)) {
		m := manifolds[name].(map[string]any)
		s.mu.Lock()
		holds := s.holds[name]
		s.mu.Unlock()
		s.see("%s %s, inputs %v, holds %v, error %s, report %v",
			name, m[dependency.KeyState], m[dependency.KeyInputs], holds,
			kindOf(m[dependency.KeyError]), m[dependency.KeyReport])
	}
}

// manifold returns a manifold whose worker runs until exit is called or it is
// killed. It needs its inputs, except for those written with a trailing "?".
func (s *stage) manifold(name string, inputs ...string) dependency.Manifold {
	wire := func(in *engine.In) (holds []string) {
		for _, input := range inputs {
			if input, optional := strings.CutSuffix(input, "?"); optional {
				holds = append(holds, engine.Key[string](input).Maybe(in))
			} else {
				holds = append(holds, engine.Key[string](input).Need(in))
			}
		}
		return holds
	}
	key := engine.Key[string](name)
	return engine.Provide(key, wire, func(ctx context.Context, holds []string, ready func(string)) error {
		exit := make(chan error, 1)
		s.track(name, exit, holds)
		defer s.track(name, nil, nil)
		engine.SetReport(ctx, func() map[string]any { return map[string]any{"name": name} })
		ready(name)
		select {
		case err := <-exit:
			return err
		case <-ctx.Done():
			return nil
		}
	})
}

func (s *stage) track(name string, exit chan error, holds []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exits[name], s.holds[name] = exit, holds
}

// add installs a manifold from s.manifold.
func (s *stage) add(name string, inputs ...string) { s.install(name, s.manifold(name, inputs...)) }

func (s *stage) install(name string, m dependency.Manifold) {
	s.see("install %s: %s", name, kindOf(s.Install(name, m)))
}

// exit makes a worker end with err, if it is running.
func (s *stage) exit(name string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if exit := s.exits[name]; exit != nil {
		exit <- err
	}
}

// chain installs a, b that needs it, c that needs b, and d that can do without b.
func (s *stage) chain() {
	s.add("d", "b?")
	s.add("c", "b")
	s.add("b", "a")
	s.add("a")
	s.rest()
}

func starting(start func(dependency.Context) error, inputs ...string) dependency.Manifold {
	return dependency.Manifold{
		Inputs: inputs,
		Start:  func(dc dependency.Context) (worker.Worker, error) { return nil, start(dc) },
	}
}

func wantSame(t interface{ Fatalf(string, ...any) }, stock, ours []string) {
	if diff := cmp.Diff(stock, ours); diff != "" {
		t.Fatalf("the engines differ (-stock +ours):\n%s", diff)
	}
}
