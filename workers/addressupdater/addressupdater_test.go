package addressupdater_test

import (
	"context"
	"errors"
	"iter"
	"testing"
	"testing/synctest"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/addressupdater"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

type controller struct{ workertest.Watched[[]string] }

func (c *controller) WatchAddresses(ctx context.Context) iter.Seq2[[]string, error] {
	return c.Watch(ctx)
}

func TestEmptyListNeverReplacesTheLastGoodOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, a := &controller{}, workertest.Agent(t)
		w := workertest.Start(t, addressupdater.Run,
			addressupdater.Config{API: c, Agent: a, Logger: loggo.NewContext(loggo.INFO).GetLogger("")})
		for _, step := range []struct{ listed, want []string }{
			{nil, a.Config().APIAddresses},
			{[]string{"a:1", "b:1"}, []string{"a:1", "b:1"}},
			{[]string{}, []string{"a:1", "b:1"}},
			{[]string{"b:1"}, []string{"b:1"}},
		} {
			c.Set(step.listed)
			synctest.Wait()
			onDisk, err := agent.Open(a.Dir())
			if err != nil {
				t.Fatal(err)
			}
			workertest.Want(t, "addresses", onDisk.Config().APIAddresses, step.want)
		}
		c.Fail(api.ErrConnectionLost)
		if err := w.Wait(); !errors.Is(err, api.ErrConnectionLost) {
			t.Errorf("got %v, want the watch's error", err)
		}
	})
}
