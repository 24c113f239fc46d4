package commandrunner_test

import (
	"context"
	"testing"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/workers/commandrunner"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

func TestCancellingEndsTheWaitForTheMachineLock(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := controllertest.New(t).NewModel(t)
	c.Deploy("app", 1)
	a := c.NewAgent("0")
	lock := machinelock.New(a.Dir())
	release, err := lock.Acquire(ctx, machinelock.Request{Agent: "unit-app-0", Worker: "uniter"})
	if err != nil {
		t.Fatal(err)
	}
	defer release()

	enqueue := func(parallel bool) (id string) {
		c.Change(func(t *state.Txn) (err error) {
			id, err = t.EnqueueCommand("0", "true", 0)
			t.SetParallel(id, parallel)
			return err
		})
		return id
	}
	awaitCompleted := func(id string) {
		t.Helper()
		err := c.Model.Await(ctx, func(v state.View) (bool, error) {
			task, err := v.Action(id)
			return task.Status == "completed", err
		})
		if err != nil {
			t.Fatalf("task %s has not completed: %v", id, err)
		}
	}
	first, locked, last := enqueue(true), enqueue(false), enqueue(true)
	workertest.Start(t, commandrunner.Run, commandrunner.Config{
		Agent: a, API: c.Dial("0").Machine(), Logging: loggo.NewContext(loggo.WARNING), MachineLock: lock,
	})
	awaitCompleted(first) // so the worker has seen all three
	c.Change(func(t *state.Txn) error { return t.CancelAction(locked) })
	awaitCompleted(last)
}
