package uniter_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/juju/worker/v3"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine/metrics"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/retrystrategy"
	"github.com/plenum-agents/plenum/workers/uniter"
)

// eventually waits for a condition that nothing announces.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(2 * time.Minute)
	for !holds() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-deadline:
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// touch creates a file in the charm's directory.
func (u unit) touch(name string) {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.agent.Dir(), "charm", name), nil, 0o600); err != nil {
		u.t.Fatal(err)
	}
}

func TestFailedHookDegradesTheUniterUntilItIsResolved(t *testing.T) {
	t.Parallel()
	u := newUnit(t, controllertest.New(t),
		"#!/bin/sh\n[ -e fixed ] || { echo trying >&2; echo no disk >&2; exit 1; }\n")
	registry := prometheus.NewRegistry()
	scope := metrics.NewScope(registry, "app/0")
	start := func(retry retrystrategy.Strategy) workertest.Hosted {
		cfg := u.config(t.Context())
		cfg.Retry, cfg.Registerer = retry, scope
		return workertest.Host(t, uniter.Run, func() uniter.Config { return cfg })
	}
	want := func(h workertest.Hosted, pattern string, failures float64) {
		t.Helper()
		eventually(t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(h.Health()) })
		workertest.Want(t, "the gauge", workertest.Metrics(t, registry)["plenum_uniter_consecutive_failures app/0"],
			failures)
	}

	h := start(retrystrategy.Strategy{Enabled: true, Min: time.Hour, Max: time.Hour, Factor: 1})
	want(h, `^hook failed: "install": no disk; next retry at 20[-\d]+T[:\d]+Z\ntrying\nno disk$`, 1)
	if err := worker.Stop(h); err != nil {
		t.Fatal(err)
	}

	h = start(retrystrategy.Strategy{})
	want(h, `^hook failed: "install": no disk; no retry until "plenum resolved app/0"\n`, 1)

	u.touch("fixed")
	u.Change(func(t *state.Txn) error { return t.Resolve("app/0", api.ResolveRetry) })
	want(h, `^$`, 0)
}
