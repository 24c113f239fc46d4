package apiconfigwatcher_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/workers/apiconfigwatcher"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

func TestBouncesOnlyForOtherAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := workertest.Agent(t)
		set := func(password string, addresses ...string) {
			if err := a.Change(func(c *agent.Config) { c.Password, c.APIAddresses = password, addresses }); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		set("first", "a:1", "b:1")
		_, w := workertest.Provide(t, apiconfigwatcher.Run, a)
		set("second", "b:1", "a:1")
		w.Stop()

		_, w = workertest.Provide(t, apiconfigwatcher.Run, a)
		set("second", "b:1")
		if err := w.Wait(); !errors.Is(err, dependency.ErrBounce) {
			t.Errorf("got %v", err)
		}
	})
}
