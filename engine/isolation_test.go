package engine_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

type reporting struct {
	*stub
	report func() map[string]any
}

func (r reporting) Report() map[string]any { return r.report() }

func TestBlockedWorkersHarmNoOther(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		unblock := make(chan struct{})
		defer close(unblock)
		blockedKill := newStub()
		blockedKill.onKill = func() { <-unblock; blockedKill.end(nil) }
		r.install(dependency.Manifolds{
			"blocks-report": returning(reporting{newStub(), func() map[string]any {
				r.note("asked")
				<-unblock
				return nil
			}}),
			"blocks-kill": returning(blockedKill),
			"well": returning(reporting{newStub(), func() map[string]any {
				return map[string]any{"answer": 42}
			}}),
			"crashes": classic(dieAfter(time.Second)),
		})
		r.must(r.Bounce("blocks-kill"))

		for range 100 {
			began := time.Now()
			report := r.Report()
			if took := time.Since(began); took > 2*time.Second {
				t.Fatalf("a report took %v", took)
			}
			wantText(t, report, "blocks-kill:", "state:stopping", "blocks-report:", "did not answer",
				"well:", "answer:42")
			pass(100 * time.Millisecond)
		}
		r.wantJournal("asked") // so only one goroutine is parked in it
		if starts := r.status("crashes").StartCount; starts < 3 {
			t.Errorf("the crashing worker started only %d times", starts)
		}
	})
}

type panicky struct {
	*stub
	in string
}

func (p panicky) trip(call string) {
	if p.in == call {
		panic("in " + call)
	}
}

func (p panicky) Kill()                  { defer p.end(nil); p.trip("Kill") }
func (p panicky) Wait() error            { p.trip("Wait"); return p.stub.Wait() }
func (p panicky) Report() map[string]any { p.trip("Report"); return nil }
func (p panicky) Check() bool            { p.trip("Check"); return true }

func TestAPanicIsTheManifoldsError(t *testing.T) {
	for _, call := range []string{"Start", "Wait", "Kill", "Report", "Check", "Filter"} {
		t.Run(call, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				m := classic(func() (worker.Worker, error) {
					w := panicky{newStub(), call}
					w.trip("Start")
					return w, nil
				})
				m.Filter = func(err error) error { panicky{in: call}.trip("Filter"); return err }
				r.install(dependency.Manifolds{"w": m, "other": idle()})
				r.Report()
				r.must(r.Bounce("w"))
				wantText(t, r.status("w").LastError, "panic: in "+call, "panicky.trip")
				r.wantState(engine.Started, "other")
			})
		})
	}
}

func TestAPanicInOutputFailsItsReader(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		source := returning(newStub())
		source.Output = func(worker.Worker, any) error { panic("in Output") }
		r.install(dependency.Manifolds{
			"source": source,
			"reader": engine.Run(engine.Key[int]("source").Need, func(context.Context, int) error { return nil }),
		})
		if _, ok := errors.AsType[*engine.PanicError](r.status("reader").Err); !ok {
			t.Fatal(r.Why("reader"))
		}
	})
}

func TestOtherWaysNotToStart(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{
			"nothing": returning(nil),
			"goexit":  run(func(context.Context) error { runtime.Goexit(); return nil }),
		})
		wantText(t, r.Why("nothing"), "neither a worker nor an error")
		wantText(t, r.Why("goexit"), "Goexit")
	})
}

func TestEngineCanOfferItself(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Install("self", returning(r.Engine)))
		wantText(t, r.Report(), "self:", "state:started")
		r.Kill()
		r.must(r.Wait())
	})
}

func waitInFirst(ctx context.Context) error  { <-ctx.Done(); return nil }
func waitInSecond(ctx context.Context) error { <-ctx.Done(); return nil }

func TestStacksAreOnlyTheManifoldsOwn(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.install(dependency.Manifolds{"first": run(waitInFirst), "second": run(waitInSecond, "first")})
		stacks := r.Stacks("first")
		if !strings.Contains(stacks, "waitInFirst") || strings.Contains(stacks, "waitInSecond") {
			t.Fatal(stacks)
		}
	})
}

func TestSlowReaderOfEventsIsToldWhatItMissed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Install("w", idle()))
		seen, missed := 0, 0
		for ev := range r.Events(t.Context()) {
			seen, missed = seen+1, missed+ev.Missed
			if seen == 1 {
				for range 500 {
					r.must(r.Bounce("w"))
					r.must(r.Await(t.Context(), "w"))
				}
				r.Kill()
			}
		}
		// Three events to come up, four for each bounce, and two to shut down.
		if missed == 0 || seen+missed != 3+4*500+2 {
			t.Fatalf("saw %d events and missed %d", seen, missed)
		}
	})
}

type panickyWait struct{ *stub }

func (panickyWait) Wait() error { panic("in Wait") }

func TestAWorkerWhoseWaitPanicsIsKilled(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		w := panickyWait{newStub()}
		r.install(dependency.Manifolds{"a": returning(w)})
		r.wantState(engine.Backoff, "a")
		if len(w.exit) == 0 {
			t.Error("the worker was left running")
		}
	})
}
