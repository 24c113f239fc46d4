package proof_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/juju/worker/v3/dependency"
	"pgregory.net/rapid"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/flags/gate"
)

var exits = []error{
	nil, errBoom, dependency.ErrMissing, dependency.ErrBounce, dependency.ErrUninstall,
	fmt.Errorf("wrapped: %w", dependency.ErrMissing), fmt.Errorf("wrapped: %w", dependency.ErrUninstall),
}

func TestRandomScriptsComeToTheSameRest(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var script []func(*stage)
		for range rapid.IntRange(1, 25).Draw(rt, "steps") {
			name := pick(rt, names...)
			if pick(rt, "install", "install", "exit") == "install" {
				var inputs []string
				for _, input := range names[:slices.Index(names, name)] {
					inputs = append(inputs, pick(rt, nil, nil, nil, []string{input}, []string{input + "?"})...)
				}
				script = append(script, func(s *stage) { s.add(name, inputs...) })
			} else {
				err := pick(rt, exits...)
				script = append(script, func(s *stage) { s.rest(); s.exit(name, err); s.rest() })
			}
		}
		stock, ours := playOnBoth(t, func(s *stage) {
			for _, step := range script {
				step(s)
			}
			s.rest()
		}, nil)
		wantSame(rt, stock, ours)
	})
}

func TestScriptsComeToTheSameRest(t *testing.T) {
	for name, test := range map[string]struct {
		script    func(*stage)
		configure func(*dependency.EngineConfig)
	}{
		"refused installs": {script: func(s *stage) {
			s.add("a", "b")
			s.add("a")
			s.add("b", "a")
			s.add("c", "c")
			s.rest()
			s.Kill()
			s.rest()
			s.add("d")
		}},
		"a fatal error": {script: func(s *stage) {
			s.chain()
			s.exit("b", errFatal)
			s.see("identity kept: %v", errors.Is(s.Wait(), errFatal))
		}},
		"a manifold's filter": {script: func(s *stage) {
			m := s.manifold("a")
			m.Filter = func(err error) error {
				if errors.Is(err, errBoom) {
					return dependency.ErrUninstall
				}
				return err
			}
			s.install("a", m)
			s.add("b", "a")
			s.rest()
			s.exit("a", errBoom)
			s.rest()
		}},
		"the engine's IsFatal, WorstError and Filter": {
			configure: func(cfg *dependency.EngineConfig) {
				cfg.IsFatal = func(err error) bool { return errors.Is(err, errOther) }
				cfg.WorstError = func(latest, _ error) error { return errors.Join(latest, errBoom) }
				cfg.Filter = func(err error) error { return fmt.Errorf("filtered: %w", err) }
			},
			script: func(s *stage) {
				s.chain()
				s.exit("a", errOther)
				s.see("%v", s.Wait())
			},
		},
		"what Get returns": {script: func(s *stage) {
			s.add("a")
			s.install("hidden", dependency.Manifold{Start: s.manifold("hidden").Start})
			s.rest()
			var kept dependency.Context
			var got []string // seen later, since Start races with the install's own observation
			s.install("reader", starting(func(dc dependency.Context) error {
				for _, input := range []string{"a", "hidden", "absent", "undeclared"} {
					got = append(got, fmt.Sprintf("%s: %v, %v, %v",
						input, dc.Get(input, nil), dc.Get(input, new(string)), kindOf(dc.Get(input, new(int)))))
				}
				kept = dc
				return dependency.ErrMissing
			}, "a", "hidden", "absent"))
			s.rest()
			s.see("during Start: %q; after: %s", got, kindOf(kept.Get("a", nil)))
		}},
		"a blocked start is aborted by a changed input": {script: func(s *stage) {
			s.install("b", starting(func(dc dependency.Context) error {
				if dc.Get("a", nil) != nil {
					<-dc.Abort()
				}
				return dependency.ErrMissing
			}, "a"))
			s.add("c", "b?")
			s.rest()
			s.add("a")
			s.rest()
		}},
		"a changed input cuts a backoff short": {
			configure: func(cfg *dependency.EngineConfig) { cfg.ErrorDelay, cfg.MaxDelay = untilRest, untilRest },
			script: func(s *stage) {
				s.chain()
				s.exit("b", errBoom)
				time.Sleep(time.Minute)
				s.exit("a", dependency.ErrBounce)
				s.rest()
			},
		},
		"gates, flags and fortresses": {script: housed},
	} {
		t.Run(name, func(t *testing.T) {
			stock, ours := playOnBoth(t, test.script, test.configure)
			wantSame(t, stock, ours)
		})
	}
}

func housed(s *stage) {
	door, fort := engine.Key[*gate.Lock]("gate"), engine.Key[*fortress.Fortress]("fortress")
	lock := gate.NewLock()
	s.install("gate", gate.Manifold(door, lock))
	s.install("flag", gate.Flag("flag", door))
	s.install("fortress", engine.Housing{Flags: []string{"a-flag"}}.Decorate(fortress.Manifold(fort)))
	s.install("guest", engine.Housing{Flags: []string{"flag"}, Occupy: "fortress"}.Decorate(s.manifold("guest")))
	s.rest()
	lock.Unlock()
	s.rest()
	s.install("a-flag", gate.Flag("a-flag", door))
	s.rest()
	s.install("guard", engine.Run(fort.Opens, func(_ context.Context, f *fortress.Fortress) error {
		return f.Unlock()
	}))
	s.rest()
}
