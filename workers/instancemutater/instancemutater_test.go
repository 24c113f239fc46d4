package instancemutater_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/workers/instancemutater"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

// world is a model whose machines 0 and 1 have instances, and its cloud.
type world struct {
	workertest.Faults
	t        *testing.T
	fake     providertest.Fake
	cloud    provider.Cloud
	machines workertest.Watched[[]api.MachineProfiles]
	log      loggo.TestWriter
	worker   workertest.Hosted

	mu       sync.Mutex
	statuses map[string][]string // by machine
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, statuses: map[string][]string{}}
	var err error
	w.cloud, err = w.fake.Open(t.Context(), provider.Config{ModelUUID: "0d5c2e4e-6a53-4f0b-8f36-3f0c5d0a7b11"})
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"0", "1"} {
		if _, err := w.cloud.StartInstance(t.Context(), provider.StartParams{Machine: id}); err != nil {
			t.Fatal(err)
		}
	}
	logging := loggo.NewContext(loggo.ERROR)
	_ = logging.AddWriter("test", &w.log)
	cfg := instancemutater.Config{
		API: w, Logger: logging.GetLogger("test"), Registerer: prometheus.NewRegistry(),
		Cloud: func(context.Context) (provider.Cloud, error) { return w.cloud, nil },
	}
	w.worker = workertest.Host(t, instancemutater.Run, func() instancemutater.Config { return cfg })
	return w
}

func (w *world) WatchProfiles(ctx context.Context) iter.Seq2[[]api.MachineProfiles, error] {
	return w.machines.Watch(ctx)
}

func (w *world) SetProfileResult(_ context.Context, result api.ProfileResult) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Around("status", func() error {
		w.statuses[result.Machine] = append(w.statuses[result.Machine], string(result.Status.Code))
		return nil
	})
}

// want says which revision of one charm each machine has, where 0 is one with no profile.
func (w *world) want(revisions ...int) {
	var machines []api.MachineProfiles
	for i, revision := range revisions {
		instance := w.fake.Instances()[i]
		m := api.MachineProfiles{Machine: instance.Machine, Instance: instance.ID}
		if revision > 0 {
			m.Wanted = []api.CharmProfile{{Application: "db", Revision: revision}}
		}
		machines = append(machines, m)
	}
	w.machines.Set(machines)
	synctest.Wait()
}

// check compares a machine's profiles, and the statuses that it has had since the last check.
func (w *world) check(machine, revision int, statuses ...string) {
	w.t.Helper()
	instance, lxd := w.fake.Instances()[machine], w.cloud.(provider.Profiles)
	want := slices.Clone(lxd.RequiredProfiles())
	if revision > 0 {
		want = append(want, lxd.ProfileName("db", revision))
	}
	var got []string
	for _, p := range instance.Profiles {
		got = append(got, p.Name)
	}
	workertest.Want(w.t, "profiles", got, want)
	w.mu.Lock()
	defer w.mu.Unlock()
	workertest.Want(w.t, "statuses", w.statuses[instance.Machine], statuses)
	delete(w.statuses, instance.Machine)
}

func (w *world) writes() int { return len(w.fake.Calls(providertest.Call{Method: "SetProfiles"})) }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestProfilesFollowRevisions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.want(0, 1)
		w.check(0, 0)
		w.check(1, 1, "idle", "applied")
		w.want(0, 2)
		w.check(1, 2, "idle", "applied")
		w.want(0, 0)
		w.check(1, 0, "idle", "applied")
		pass(time.Hour)
		w.check(0, 0)
		w.check(1, 0)
		workertest.Want(t, "writes", w.writes(), 3)
	})
}

func TestOrderIsNoDifferenceAndALostProfileIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.want(1)
		instance := w.fake.Instances()[0]
		slices.Reverse(instance.Profiles)
		w.fake.Put(instance)
		pass(time.Minute)
		workertest.Want(t, "writes", w.writes(), 1)

		instance.Profiles = instance.Profiles[1:]
		w.fake.Put(instance)
		pass(time.Minute)
		w.check(0, 1, "idle", "applied", "idle", "applied")
	})
}

func TestAnotherCharmUnderTheSameNameIsApplied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		instance := w.fake.Instances()[0]
		for i, url := range []string{"local:mysql-1", "local:postgresql-1"} {
			w.machines.Set([]api.MachineProfiles{{
				Machine: "0", Instance: instance.ID,
				Wanted: []api.CharmProfile{{Application: "db", Charm: url, Revision: 1}},
			}})
			pass(time.Hour)
			w.check(0, 1, "idle", "applied")
			workertest.Want(t, "writes", w.writes(), i+1)
		}
	})
}

func TestOneMachinesErrorStopsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		mend := w.fake.Before(providertest.Call{Method: "SetProfiles", Machine: "0"},
			providertest.Fail(errors.New("no such device")))
		w.want(1, 1)
		w.check(0, 0, "idle", "error")
		w.check(1, 1, "idle", "applied")

		w.Set("status", errors.New("store is full"))
		pass(2 * time.Second)
		last := w.log.Log()[1].Message
		if !strings.Contains(last, "no such device") || !strings.Contains(last, "store is full") {
			t.Errorf("the log has %q, and not both errors", last)
		}
		w.Set("status", nil)
		mend()
		pass(4 * time.Second)
		w.check(0, 1, "idle", "applied")
	})
}

func TestAChildEndsWithItsMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.fake.Before(providertest.Call{Method: "SetProfiles", Machine: "1"}, providertest.Hang)
		w.want(0, 1)
		w.want(0)
		pass(time.Hour)
		w.check(1, 0, "idle")
		workertest.Want(t, "calls", len(w.fake.Calls(providertest.Call{Machine: "1"})), 3) // start, read and set
	})
}

func TestAFailingMachineIsARootCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		mend := w.fake.Before(providertest.Call{Method: "SetProfiles"}, providertest.Fail(errors.New("no device")))
		w.want(0, 1)
		causes := fmt.Sprint(w.worker.Snapshot().RootCauses())
		for _, part := range []string{"machine 1: cannot apply", "no device; next retry at 2000-01-01T00:00:02Z"} {
			if !strings.Contains(causes, part) {
				t.Errorf("the root causes lack %q: %s", part, causes)
			}
		}
		mend()
		pass(time.Minute)
		workertest.Want(t, "root causes", w.worker.Snapshot().RootCauses(), nil)
	})
}
