package uniter_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/uniter"
)

func TestEveryHookIsInTheHistoryAndTheUnitIsIdleOnlyWhenDone(t *testing.T) {
	t.Parallel()
	u := newUnit(t, controllertest.New(t), `#!/bin/sh
if [ -e report ]; then status-set active reported; fi
while [ -e hold ]; do sleep 0.01; done
`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	cfg := u.config(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { _ = uniter.Run(ctx, cfg) }) // if it fails, the waits below do too

	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	history := func(v state.View, last int) (lines []string) {
		past, _ := v.History(names.NewUnitTag("app/0"), "", params.HistoryFilter{Size: last})
		for _, status := range past {
			lines = append(lines, status.Status+" "+status.Info)
		}
		return lines
	}
	wantAtRest := func(want ...string) {
		t.Helper()
		var got []string
		must(u.Model.Await(ctx, func(v state.View) (bool, error) {
			got = history(v, len(want))
			return v.Started("app/0")
		}))
		workertest.Want(t, "the end of the history", got, want)
	}
	trust := func(value string) {
		u.Change(func(t *state.Txn) error { return t.ChangeConfig("app", map[string]string{"trust": value}, nil) })
	}
	const idle, executing = "idle ", "executing running config-changed hook"
	wantAtRest(executing, "executing running start hook", idle, "unknown ")

	var commits atomic.Int32
	u.State.Store().Intercept(func(commit func() error) error {
		commits.Add(1)
		return commit()
	})
	trust("true")
	wantAtRest(executing, idle)
	if n := commits.Load(); n > 3 {
		t.Errorf("%d commits, want at most the user's change, the hook's status if it was slow, and its outcome", n)
	}

	// A slow hook shows while it runs. A change during it leaves no idle moment before the next hook.
	hold := filepath.Join(u.agent.Dir(), "charm", "hold")
	must(os.WriteFile(hold, nil, 0o600))
	trust("false")
	must(u.Model.Await(ctx, func(v state.View) (bool, error) { return history(v, 1)[0] == executing, nil }))
	trust("true")
	must(os.Remove(hold))
	wantAtRest(executing, idle, executing, idle)

	must(os.WriteFile(filepath.Join(u.agent.Dir(), "charm", "report"), nil, 0o600))
	trust("false")
	wantAtRest(executing, "active reported", idle)
}
