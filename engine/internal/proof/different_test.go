package proof_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// TestKnownDifferences pins down the differences that docs/framework/from-dependency-engine.md
// lists, other than those in which the stock engine would hang or crash the test.
func TestKnownDifferences(t *testing.T) {
	for name, test := range map[string]struct {
		script      func(*stage)
		configure   func(*dependency.EngineConfig)
		stock, ours string // something that is seen on that engine alone
	}{
		"dependents stop first": {
			stock: "b ended first: false", ours: "b ended first: true",
			script: func(s *stage) {
				var ended atomic.Bool
				s.install("a", onKill(func() { s.see("b ended first: %v", ended.Load()) }))
				time.Sleep(time.Second)
				s.install("b", onKill(func() { time.Sleep(time.Second); ended.Store(true) }, "a"))
				s.rest()
			},
		},
		"a shutdown has a deadline": {
			stock: "waited 1h0m0s", ours: "waited 1m0s",
			script: func(s *stage) {
				s.install("a", onKill(func() { time.Sleep(time.Hour) }))
				s.rest()
				began := time.Now()
				_ = worker.Stop(s)
				s.see("waited %v", time.Since(began))
				s.rest()
			},
		},
		"a start is held for its inputs": {
			stock: "b was tried after 0s", ours: "b was tried after 500ms",
			script: func(s *stage) {
				s.install("a", starting(func(dependency.Context) error {
					time.Sleep(time.Second / 2)
					return dependency.ErrMissing
				}))
				began := time.Now()
				s.install("b", starting(func(dependency.Context) error {
					s.see("b was tried after %v", time.Since(began))
					return dependency.ErrMissing
				}, "a"))
				s.rest()
			},
		},
		"an error is reported during its backoff": {
			configure: func(cfg *dependency.EngineConfig) { cfg.ErrorDelay, cfg.MaxDelay = untilRest, untilRest },
			stock:     "a starting, inputs [], holds [], error nil, report <nil>",
			ours:      "a starting, inputs [], holds [], error boom, report <nil>",
			script: func(s *stage) {
				s.install("a", starting(func(dependency.Context) error { return errBoom }))
				s.rest()
			},
		},
		"MaxDelay is never passed": {
			configure: func(cfg *dependency.EngineConfig) { cfg.ErrorDelay = cfg.MaxDelay },
			stock:     "longer than MaxDelay: true", ours: "longer than MaxDelay: false",
			script: func(s *stage) {
				last, longest := time.Now(), time.Duration(0)
				s.install("a", starting(func(dependency.Context) error {
					last, longest = time.Now(), max(longest, time.Since(last))
					return errBoom
				}))
				time.Sleep(untilRest)
				_ = worker.Stop(s)
				s.see("longer than MaxDelay: %v", longest > 2*time.Minute)
			},
		},
		"IsFatal is not asked about nil": {
			configure: func(cfg *dependency.EngineConfig) { cfg.IsFatal = func(error) bool { return true } },
			stock:     "engine stopped", ours: "engine started",
			script: func(s *stage) {
				s.add("a")
				synctest.Wait()
				s.exit("a", nil)
				s.rest()
			},
		},
		"Fatal needs no IsFatal": {
			configure: func(cfg *dependency.EngineConfig) {
				cfg.IsFatal = func(err error) bool { return errors.Is(err, errOther) }
			},
			stock: "wait: nil", ours: "wait: the end",
			script: func(s *stage) {
				s.add("a")
				synctest.Wait()
				s.exit("a", errFatal)
				s.rest()
			},
		},
		"a manifold needs a name": {
			stock: "install : nil", ours: "install : other",
			script: func(s *stage) { s.add("") },
		},
		"a one-shot finishes": {
			stock: "job started, inputs [], holds [], error nil, report map[]",
			ours:  "job stopped, inputs [], holds [], error nil, report <nil>",
			script: func(s *stage) {
				s.install("job", engine.Once("job", engine.Fixed(0), func(context.Context, int) (int, error) {
					return 0, nil
				}))
				s.rest()
			},
		},
		"a restart policy applies": {
			stock: "a started, inputs [], holds [], error nil, report map[name:a]",
			ours:  "a stopped, inputs [], holds [], error boom, report <nil>",
			script: func(s *stage) {
				s.install("a", engine.Restart{Limit: 1}.Decorate(s.manifold("a")))
				synctest.Wait()
				s.exit("a", errBoom)
				s.rest()
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			stock, ours := playOnBoth(t, test.script, test.configure)
			if !slices.Contains(stock, test.stock) || slices.Contains(stock, test.ours) {
				t.Errorf("the stock engine gave %q, want %q", stock, test.stock)
			}
			if !slices.Contains(ours, test.ours) || slices.Contains(ours, test.stock) {
				t.Errorf("our engine gave %q, want %q", ours, test.ours)
			}
		})
	}
}

// onKill returns a manifold whose worker calls stop on its way out.
func onKill(stop func(), inputs ...string) dependency.Manifold {
	m := engine.Run(engine.Fixed(0), func(ctx context.Context, _ int) error {
		<-ctx.Done()
		stop()
		return nil
	})
	m.Inputs = inputs
	return m
}
