package engine_test

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

func TestSlogGetsEveryTransitionInOrder(t *testing.T) {
	type requestID struct{}
	var out strings.Builder
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"host": nested(dependency.Manifolds{"w": run(func(ctx context.Context) error {
			time.Sleep(time.Second)
			engine.Logger(ctx).Info("working", "id", ctx.Value(requestID{}))
			return errBoom
		})})})
		pass(2 * time.Second)
		r.must(worker.Stop(r))
		wantText(t, out.String(),
			`level=DEBUG msg="manifold starting" engine=main/host manifold=w state=starting`,
			`level=INFO msg="manifold started" engine=main/host manifold=w state=started`,
			`level=INFO msg=working engine=main/host manifold=w id=7`,
			`level=ERROR msg="manifold failed (1 in a row`,
			`msg="manifold backoff" engine=main/host manifold=w state=backoff cause=error detail=boom delay=`,
			`msg="manifold stopped" engine=main manifold=host state=stopped cause=shutdown`,
		)
		wantText(t, r.logged(), `main/host: "w" failed`) // a logger that was chosen still gets the messages
	}, func(cfg *engine.Config) {
		cfg.Slog = slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug}))
		values, cancel := context.WithCancel(context.WithValue(context.Background(), requestID{}, 7))
		cancel()
		cfg.Values = values
	})
}

func TestEarlyReaderIsToldWhatItMissed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		events := r.Events(t.Context())
		manifolds := dependency.Manifolds{}
		for i := range 1000 {
			manifolds[fmt.Sprint(i)] = idle()
		}
		r.install(manifolds)
		for ev := range events {
			if want := 3*1000 - len(r.History()); ev.Missed != want {
				t.Errorf("it missed %d events, want %d", ev.Missed, want)
			}
			break
		}
		for ev := range r.Events(t.Context()) {
			if ev.Missed != 0 {
				t.Errorf("a new reader is told that it missed %d events", ev.Missed)
			}
			break
		}
	})
}

func waitUnderOwnLabels(ctx context.Context) { <-ctx.Done() }

func TestStacksSeeThroughAWorkersOwnLabels(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"w": run(func(ctx context.Context) error {
			pprof.Do(ctx, pprof.Labels("tenant", "a"), waitUnderOwnLabels)
			return nil
		})})
		wantText(t, r.Stacks("w"), "waitUnderOwnLabels")
	})
}
