package provisioner_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/provisioner"
)

// world is a model and its cloud. Each step can be made to fail.
type world struct {
	workertest.Faults
	fake    providertest.Fake
	changes workertest.Watched[api.Machines]
	metrics *prometheus.Registry

	editList func([]provider.Instance) []provider.Instance // if set, makes the cloud's list wrong

	mu        sync.Mutex
	machines  map[string]api.MachineInstance
	passwords map[string]string // by machine
	failures  map[string]string // by machine
	handled   api.Revision
	kept      []string
}

const modelUUID = "0d5c2e4e-6a53-4f0b-8f36-3f0c5d0a7b11"

func newWorld(machines ...api.MachineInstance) *world {
	w := &world{
		machines: map[string]api.MachineInstance{}, passwords: map[string]string{}, failures: map[string]string{},
	}
	for _, m := range machines {
		w.machines[m.ID] = m
		if m.Instance.ID != "" && !m.Manual {
			w.fake.Put(providertest.Instance{Instance: m.Instance, Model: modelUUID})
		}
	}
	return w
}

func (w *world) step(name string, do func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Around(name, func() error { do(); return nil })
}

// set changes a machine, and lets the worker act on that.
func (w *world) set(m api.MachineInstance) {
	_ = w.step("", func() { w.machines[m.ID] = m })
	w.changes.Set(api.Machines{})
	synctest.Wait()
}

func (w *world) WatchMachines(ctx context.Context) iter.Seq2[api.Machines, error] {
	return w.changes.Watch(ctx)
}

func (w *world) Machines(context.Context) (all api.Machines, err error) {
	err = w.step("read", func() { all = api.Machines{Revision: 7, List: slices.Collect(maps.Values(w.machines))} })
	all.Kept = w.kept
	return all, err
}

func (w *world) PrepareMachine(_ context.Context, m api.Credentials) error {
	return w.step("prepare", func() { w.passwords[m.Name] = m.Password })
}

func (w *world) SetInstance(_ context.Context, i provider.Instance) error {
	return w.step("record",
		func() { w.machines[i.Machine] = api.MachineInstance{ID: i.Machine, Life: api.Alive, Instance: i} })
}

func (w *world) ForgetInstance(_ context.Context, i provider.Instance) error {
	defer w.changes.Set(api.Machines{})
	return w.step("forget", func() { w.machines[i.Machine] = pending(i.Machine) })
}

func (w *world) FailMachine(_ context.Context, f api.MachineFailure) error {
	return w.step("fail", func() { w.failures[f.Machine] = f.Message })
}

func (w *world) RemoveMachine(_ context.Context, id string) error {
	return w.step("remove", func() { delete(w.machines, id) })
}

func (w *world) SetHandled(_ context.Context, h api.Handled) error {
	return w.step("handled", func() { w.handled = h.Revision })
}

func (w *world) run(t *testing.T) *workertest.Worker {
	defer synctest.Wait()
	return workertest.Start(t, provisioner.Run, w.config(t))
}

// host is run on an engine, for a test of the worker's health.
func (w *world) host(t *testing.T) workertest.Hosted {
	defer pass(time.Second)
	return workertest.Host(t, provisioner.Run, func() provisioner.Config { return w.config(t) })
}

func (w *world) config(t *testing.T) provisioner.Config {
	w.metrics = prometheus.NewRegistry()
	return provisioner.Config{
		API: w, Agent: workertest.Agent(t), Logger: workertest.Logger(), Registerer: w.metrics,
		Cloud: func(ctx context.Context) (provider.Cloud, error) {
			cloud, err := w.fake.Open(ctx, provider.Config{ModelUUID: modelUUID})
			return relisted{Cloud: cloud, edit: w.editList}, err
		},
	}
}

// running returns the machine of each instance.
func (w *world) running() (machines []string) {
	for _, instance := range w.fake.Instances() {
		machines = append(machines, instance.Machine)
	}
	slices.Sort(machines)
	return machines
}

func (w *world) starts(machine string) int {
	return len(w.fake.Calls(providertest.Call{Method: "StartInstance", Machine: machine}))
}

func pending(id string) api.MachineInstance { return api.MachineInstance{ID: id, Life: api.Alive} }

func provisioned(id string, life api.Life) api.MachineInstance {
	return api.MachineInstance{
		ID: id, Life: life, Instance: provider.Instance{ID: "old-" + id, Machine: id, Addresses: []string{"10.0.0.1"}},
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestOnlyDeadMachinesAndOwnStraysAreStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, deadHost := provisioned("4", api.Alive), provisioned("5", api.Dead)
		host.Manual, deadHost.Manual = true, true
		w := newWorld(provisioned("0", api.Alive), provisioned("1", api.Dying),
			provisioned("2", api.Dead), pending("3"), host, deadHost)
		w.fake.Put(providertest.Instance{Instance: provider.Instance{ID: "stray", Machine: "9"}, Model: modelUUID})
		w.fake.Put(providertest.Instance{Instance: provider.Instance{ID: "twin", Machine: "0"}, Model: modelUUID})
		w.fake.Put(providertest.Instance{Instance: provider.Instance{ID: "foreign", Machine: "2"}, Model: "another"})
		w.fake.Put(providertest.Instance{Instance: provider.Instance{ID: "untagged"}})
		w.run(t)
		workertest.Want(t, "instances", w.running(), []string{"", "0", "1", "2", "3"})
		workertest.Want(t, "machines", slices.Sorted(maps.Keys(w.machines)), []string{"0", "1", "3", "4"})
		workertest.Want(t, "kept", w.machines["0"].Instance.ID, "old-0")
		workertest.Want(t, "host", w.machines["4"], host)
		workertest.Want(t, "handled", w.handled, 7)
	})
}

func TestKeptInstancesOutliveTheirMachines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(provisioned("0", api.Dying), provisioned("1", api.Dead), provisioned("2", api.Dead))
		w.kept = []string{"0", "1"}
		w.run(t)
		workertest.Want(t, "the dying machine", w.machines["0"], provisioned("0", api.Dying))
		w.set(provisioned("0", api.Dead))
		pass(time.Hour)
		workertest.Want(t, "instances", w.running(), []string{"0", "1"})
		workertest.Want(t, "machines", len(w.machines), 0)
	})
}

func TestDriftIsSeenWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(provisioned("0", api.Alive), provisioned("1", api.Alive), provisioned("2", api.Alive))
		w.run(t)
		w.fake.Vanish("old-0")
		w.fake.Put(providertest.Instance{
			Instance: provider.Instance{ID: "old-1", Machine: "1", Addresses: []string{"10.0.0.9"}}, Model: modelUUID,
		})
		w.fake.Put(providertest.Instance{
			Instance: provider.Instance{ID: "old-2", Machine: "2", State: "stopped"}, Model: modelUUID,
		})
		pass(time.Minute)
		workertest.Want(t, "instances", w.running(), []string{"0", "1", "2"})
		workertest.Want(t, "starts", w.starts(""), 1)
		workertest.Want(t, "moved", w.machines["1"].Instance.Addresses, []string{"10.0.0.9"})
		workertest.Want(t, "stopped", w.machines["2"].Instance,
			provider.Instance{ID: "old-2", Machine: "2", Addresses: []string{"10.0.0.1"}, State: "stopped"})
	})
}

func TestOneBadMachineStopsOneMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(pending("0"), pending("1"), provisioned("2", api.Dead))
		mendStart := w.fake.Before(providertest.Call{Method: "StartInstance", Machine: "0"},
			providertest.Fail(errors.New("no room")))
		mendStop := w.fake.Before(providertest.Call{Method: "StopInstance", Machine: "2"},
			providertest.Fail(errors.New("busy")))
		w.run(t)
		workertest.Want(t, "instances", w.running(), []string{"1", "2"})
		workertest.Want(t, "failures", w.failures,
			map[string]string{"0": "cannot start an instance: no room", "2": "cannot stop the instance old-2: busy"})

		w.set(pending("3")) // it does not wait for the others, and does not hurry them
		workertest.Want(t, "instances", w.running(), []string{"1", "2", "3"})
		pass(13 * time.Second) // they are tried again after 2 s, and 4 s more
		workertest.Want(t, "starts", w.starts("0"), 3)
		workertest.Want(t, "failing", workertest.Metrics(t, w.metrics)["plenum_provisioner_failing_machines"], 2)
		w.set(api.MachineInstance{ID: "0", Life: api.Alive, Attempt: 1})
		workertest.Want(t, "starts after a retry", w.starts("0"), 4)

		mendStart()
		mendStop()
		pass(time.Minute)
		workertest.Want(t, "instances", w.running(), []string{"0", "1", "3"})
		workertest.Want(t, "failing", workertest.Metrics(t, w.metrics)["plenum_provisioner_failing_machines"], 0)
	})
}

func TestAHungStartHoldsUpNothingAndEndsWithItsMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(pending("0"))
		w.fake.After(providertest.Call{Method: "StartInstance", Machine: "0"}, providertest.Hang)
		w.run(t)
		w.set(pending("1"))
		pass(5 * time.Minute)
		workertest.Want(t, "instances", w.running(), []string{"0", "1"})
		workertest.Want(t, "starts", w.starts("0"), 1)
		w.set(api.MachineInstance{ID: "0", Life: api.Dead, Attempt: 1})
		workertest.Want(t, "instances", w.running(), []string{"1"})
		workertest.Want(t, "machines", slices.Collect(maps.Keys(w.machines)), []string{"1"})
	})
}

func TestNothingIsStoppedOnAFailedRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, failure := newWorld(provisioned("0", api.Alive),
			provisioned("1", api.Dead), pending("2")), errors.New("timed out")
		w.Set("after read", failure)
		if err := w.run(t).Wait(); !errors.Is(err, failure) || w.handled != 0 {
			t.Errorf("got %v, having handled %d", err, w.handled)
		}
		w.Set("after read", nil)
		mend := w.fake.After(providertest.Call{Method: "Instances"}, providertest.Fail(failure))
		w.run(t)
		w.set(api.MachineInstance{ID: "3", Life: api.Dead}) // it never had an instance, so it need not wait
		workertest.Want(t, "instances", w.running(), []string{"0", "1"})
		workertest.Want(t, "machines", slices.Sorted(maps.Keys(w.machines)), []string{"0", "1", "2"})
		why := "cannot list the model's instances: timed out"
		workertest.Want(t, "failures", w.failures, map[string]string{"1": why, "2": why})

		mend()
		pass(10 * time.Second)
		workertest.Want(t, "instances", w.running(), []string{"0", "2"})
	})
}

// wantOneThatCanLogIn checks that only machine 0 is left, with one instance that has its password.
func (w *world) wantOneThatCanLogIn(t *testing.T, step string) {
	t.Helper()
	workertest.Want(t, step, w.running(), []string{"0"})
	workertest.Want(t, step, slices.Collect(maps.Keys(w.machines)), []string{"0"})
	instance, dir := w.fake.Instances()[0], t.TempDir()
	workertest.Want(t, step, w.machines["0"].Instance.ID, instance.ID)
	if err := os.WriteFile(filepath.Join(dir, agent.ConfigFile), instance.Params.AgentConfig, 0o600); err != nil {
		t.Fatal(err)
	}
	a, err := agent.Open(dir)
	if err != nil {
		t.Fatalf("%s: the recorded instance has no config: %v", step, err)
	}
	workertest.Want(t, step, a.Config().Tag.String()+" "+a.Config().OldPassword, "machine-0 "+w.passwords["0"])
}

func TestWorkCutShortAtAnyStepIsFinished(t *testing.T) {
	for _, step := range []string{"prepare", "record", "remove"} {
		for _, step := range []string{step, "after " + step} {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(pending("0"), provisioned("1", api.Dead))
				w.Set(step, api.ErrConnectionLost)
				if err := w.run(t).Wait(); !errors.Is(err, api.ErrConnectionLost) || len(w.failures) > 0 {
					t.Errorf("%s: got %v, with the failures %v", step, err, w.failures)
				}
				w.Set(step, nil)
				w.run(t)
				w.wantOneThatCanLogIn(t, step)
			})
		}
	}
}

func TestACallThatTimedOutButWorked(t *testing.T) {
	for _, method := range []string{"StartInstance", "StopInstance"} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(pending("0"), provisioned("1", api.Dead))
			mend := w.fake.After(providertest.Call{Method: method}, providertest.Hang)
			w.run(t)
			mend()
			pass(time.Hour)
			w.wantOneThatCanLogIn(t, method)
		})
	}
}

func TestFailingMachinesDegradeTheWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(pending("0"), pending("1"))
		mend := w.fake.Before(providertest.Call{Method: "StartInstance"}, providertest.Fail(errors.New("no room")))
		h := w.host(t)
		workertest.Want(t, "health", h.Health(),
			"machine 0: cannot start an instance: no room; next retry at 2000-01-01T00:00:02Z (and 1 more)\n"+
				"machine 1: cannot start an instance: no room; next retry at 2000-01-01T00:00:02Z")
		mend()
		pass(5 * time.Second)
		workertest.Want(t, "health", h.Health(), "")
	})
}
