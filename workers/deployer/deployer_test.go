package deployer_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/deployer"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

// world is a machine in the model and on disk. Each step can be made to fail.
type world struct {
	workertest.Faults
	changes workertest.Watched[api.Machine]
	metrics *prometheus.Registry

	wanted              map[string]api.Life
	here                map[string]agent.Config
	passwords, failures map[string]string
	handled             api.Revision
}

func newWorld(wanted map[string]api.Life, here ...string) *world {
	w := &world{
		wanted: wanted, here: map[string]agent.Config{}, passwords: map[string]string{}, failures: map[string]string{},
	}
	for _, name := range here {
		w.here[name] = agent.Config{}
	}
	return w
}

func (w *world) step(name string, do func()) error {
	return w.Around(name, func() error { do(); return nil })
}

func (w *world) Watch(ctx context.Context) iter.Seq2[api.Machine, error] { return w.changes.Watch(ctx) }

func (w *world) Read(context.Context) (m api.Machine, err error) {
	err = w.step("read", func() { m = api.Machine{Revision: 7, Units: maps.Clone(w.wanted)} })
	return m, err
}

func (w *world) UnpreparedUnits(context.Context) ([]string, error) { return nil, nil }

func (w *world) PrepareUnit(_ context.Context, u api.Credentials) error {
	return w.step("prepare "+u.Name, func() { w.passwords[u.Name] = u.Password })
}

func (w *world) FailUnit(_ context.Context, f api.Failure) error {
	return w.step("fail", func() { w.failures[f.Name] = f.Message })
}

func (w *world) RemoveUnit(_ context.Context, name string) error {
	return w.step("forget "+name, func() { delete(w.wanted, name) })
}

func (w *world) SetHandled(_ context.Context, h api.Handled) error {
	return w.step("handled", func() { w.handled = h.Revision })
}

func (w *world) Units() []string { return slices.Sorted(maps.Keys(w.here)) }

func (w *world) Add(cfg agent.Config) error {
	return w.step("add "+cfg.Tag.Id(), func() { w.here[cfg.Tag.Id()] = cfg })
}

func (w *world) Remove(_ context.Context, name string) error {
	return w.step("erase "+name, func() { delete(w.here, name) })
}

func (w *world) run(t *testing.T) *workertest.Worker {
	machine := workertest.Agent(t)
	err := machine.Change(func(c *agent.Config) { c.MetricsAddress = ":9100"; c.SetValue("rack", "7") })
	if err != nil {
		t.Fatal(err)
	}
	w.metrics = prometheus.NewRegistry()
	defer synctest.Wait()
	return workertest.Start(t, deployer.Run,
		deployer.Config{API: w, Host: w, Agent: machine, Logger: workertest.Logger(), Registerer: w.metrics})
}

func TestRecordFollowsTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(map[string]api.Life{
			"kept/0": api.Alive, "new/0": api.Alive, "dying/0": api.Dying, "dead/0": api.Dead,
		}, "kept/0", "dead/0", "gone/0")
		w.Set("forget gone/0", api.ErrNotFound)
		w.run(t)
		workertest.Want(t, "units here", w.Units(), []string{"dying/0", "kept/0", "new/0"})
		workertest.Want(t, "units in the model", slices.Sorted(maps.Keys(w.wanted)), w.Units())
		workertest.Want(t, "new passwords", slices.Sorted(maps.Keys(w.passwords)), []string{"dying/0", "new/0"})
		workertest.Want(t, "failures", w.failures, nil)
		workertest.Want(t, "handled", w.handled, 7)
		if c := w.here["new/0"]; c.Password != "" || c.MetricsAddress != "" || c.Value("rack") != "7" {
			t.Errorf("a unit should get its machine's keys, but not its password or port: %+v", c)
		}
	})
}

func TestOneBadUnitStopsOneUnit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(map[string]api.Life{"a/0": api.Alive, "b/0": api.Dead, "c/0": api.Alive}, "b/0")
		w.Set("add a/0", errors.New("disk full"))
		w.Set("erase b/0", errors.New("busy"))
		w.run(t)
		time.Sleep(7 * time.Second) // they are tried again after 2 s, and 4 s more
		synctest.Wait()
		workertest.Want(t, "units here", w.Units(), []string{"b/0", "c/0"})
		workertest.Want(t, "failures", w.failures,
			map[string]string{"a/0": "cannot deploy unit a/0: disk full", "b/0": "cannot remove unit b/0: busy"})
		workertest.Want(t, "handled", w.handled, 7)
		workertest.Want(t, "metrics", workertest.Metrics(t, w.metrics), map[string]float64{
			"plenum_deployer_failing_units":                           2,
			"plenum_deployer_operation_duration_seconds deploy ok":    1,
			"plenum_deployer_operation_duration_seconds deploy error": 3,
			"plenum_deployer_operation_duration_seconds remove error": 3,
		})

		w.wanted["a/0"] = api.Dead
		w.changes.Set(api.Machine{})
		synctest.Wait()
		workertest.Want(t, "the model, without waiting out a backoff",
			w.wanted, map[string]api.Life{"b/0": api.Dead, "c/0": api.Alive})
		w.Set("erase b/0", nil)
		time.Sleep(time.Minute)
		synctest.Wait()
		workertest.Want(t, "units here", w.Units(), []string{"c/0"})
	})
}

func TestNothingIsRemovedOnAFailedRead(t *testing.T) {
	for _, failure := range []error{api.ErrNotFound, api.ErrUnauthorized, api.ErrConnectionLost} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(nil, "a/0")
			w.Set("read", failure)
			if err := w.run(t).Wait(); !errors.Is(err, failure) || len(w.here) != 1 || w.handled != 0 {
				t.Errorf("got %v, having left %v and handled %d", err, w.Units(), w.handled)
			}
		})
	}
}

func TestWorkCutShortAtAnyStepIsFinished(t *testing.T) {
	for _, step := range []string{"prepare new/0", "add new/0", "erase old/0", "forget old/0"} {
		for _, step := range []string{step, "after " + step} {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(map[string]api.Life{"new/0": api.Alive, "old/0": api.Dead}, "old/0")
				w.Set(step, api.ErrConnectionLost)
				err := w.run(t).Wait()
				if !errors.Is(err, api.ErrConnectionLost) || len(w.failures) > 0 || w.handled != 0 {
					t.Errorf("%s: got %v, with the failures %v, having handled %d", step, err, w.failures, w.handled)
				}
				w.Set(step, nil)
				w.run(t)
				workertest.Want(t, step, w.Units(), []string{"new/0"})
				workertest.Want(t, step, w.wanted, map[string]api.Life{"new/0": api.Alive})
				workertest.Want(t, step, w.passwords, map[string]string{"new/0": w.here["new/0"].OldPassword})
			})
		}
	}
}
