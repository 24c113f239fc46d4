package gate_test

import (
	"context"
	"testing"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
)

func TestOnlyALockFromOutsideSurvivesARestart(t *testing.T) {
	for _, outside := range []*gate.Lock{nil, gate.NewLock()} {
		key, seen := engine.Key[*gate.Lock]("gate"), make(chan *gate.Lock)
		e, err := engine.New(engine.DefaultConfig())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(e.Kill)
		if err := e.InstallAll(dependency.Manifolds{
			"gate": gate.Manifold(key, outside),
			"user": engine.Run(key.Opens, func(_ context.Context, lock *gate.Lock) error { seen <- lock; return nil }),
		}); err != nil {
			t.Fatal(err)
		}

		lock := <-seen
		if lock.IsUnlocked() {
			t.Fatal("a new gate is open")
		}
		lock.Unlock()
		lock.Unlock()
		<-lock.Unlocked()
		if err := e.Bounce("gate"); err != nil {
			t.Fatal(err)
		}
		if open := (<-seen).IsUnlocked(); open != (outside != nil) {
			t.Errorf("with lock %v, open is %v after a restart", outside, open)
		}
	}
}
