package hook_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/host/process"
)

func TestWhyShowsTheRunningHook(t *testing.T) {
	r, pids := hooktest.Runner(t, files{"dispatch": sh + "sleep 600"}), make(chan int, 1)
	e, err := engine.New(engine.DefaultConfig())
	must(t, err)
	defer func() {
		e.Kill()
		must(t, e.Wait())
	}()
	job := hook.Job{Hook: "install", Started: func(id process.ID) error {
		pids <- id.PID
		return nil
	}}
	must(t, e.Install("uniter", engine.Run(engine.Fixed(job), func(ctx context.Context, job hook.Job) error {
		_, err := r.Run(ctx, job)
		return err
	})))
	must(t, e.Await(t.Context(), "uniter"))
	want := fmt.Sprintf("running install hook (pid %d)", <-pids)
	contains(t, e.Why("uniter"), want)
}
