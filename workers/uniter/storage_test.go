package uniter_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/uniter"
)

func TestAUnitIsAtRestOnlyOnceItsRemovedStorageIsGone(t *testing.T) {
	t.Parallel()
	u := newUnit(t, controllertest.New(t), "#!/bin/sh\n", controllertest.Files{
		"metadata.yaml": "name: app\nstorage: {data: {type: filesystem, multiple: {range: 0-1}}}",
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	cfg := u.config(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { _ = uniter.Run(ctx, cfg) }) // if it fails, the waits below do too

	wantAtRest := func(want int) {
		t.Helper()
		var got int
		err := u.Model.Await(ctx, func(v state.View) (bool, error) {
			got = len(v.Filesystems())
			return v.Started("app/0")
		})
		if err != nil {
			t.Fatal(err)
		}
		workertest.Want(t, "the instances of storage", got, want)
	}
	u.Change(func(t *state.Txn) error {
		_, err := t.AddStorage("app/0", "data", params.StorageDirective{})
		return err
	})
	wantAtRest(1)
	u.Change(func(t *state.Txn) error { return t.RemoveStorage("data/0") })
	wantAtRest(0)
}
