package provisioner_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/provisioner"
)

// world is a model and its cloud. Each step can be made to fail.
type world struct {
	provider.Cloud // for what the provisioner must not call
	workertest.Faults
	changes workertest.Watched[api.Machines]
	metrics *prometheus.Registry

	mu        sync.Mutex
	machines  map[string]api.MachineInstance
	passwords map[string]string               // by machine
	failures  map[string]string               // by machine
	instances map[string]provider.StartParams // by ID
	started   int
	handled   api.Revision
}

func newWorld(machines ...api.MachineInstance) *world {
	w := &world{machines: map[string]api.MachineInstance{}, passwords: map[string]string{}, failures: map[string]string{}, instances: map[string]provider.StartParams{}}
	for _, m := range machines {
		if w.machines[m.ID] = m; m.Instance != "" {
			w.instances[m.Instance] = provider.StartParams{Machine: m.ID}
		}
	}
	return w
}

func (w *world) step(name string, do func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Around(name, func() error { do(); return nil })
}

func (w *world) WatchMachines(ctx context.Context) iter.Seq2[api.Machines, error] {
	return w.changes.Watch(ctx)
}

func (w *world) Machines(context.Context) (all api.Machines, err error) {
	err = w.step("read", func() { all = api.Machines{Revision: 7, List: slices.Collect(maps.Values(w.machines))} })
	return all, err
}

func (w *world) PrepareMachine(_ context.Context, m api.Credentials) error {
	return w.step("prepare "+m.Name, func() { w.passwords[m.Name] = m.Password })
}

func (w *world) SetInstance(_ context.Context, i provider.Instance) error {
	return w.step("record "+i.Machine, func() { w.machines[i.Machine] = api.MachineInstance{ID: i.Machine, Life: api.Alive, Instance: i.ID} })
}

func (w *world) FailMachine(_ context.Context, f api.Failure) error {
	return w.step("fail", func() { w.failures[f.Name] = f.Message })
}

func (w *world) RemoveMachine(_ context.Context, id string) error {
	return w.step("remove "+id, func() { delete(w.machines, id) })
}

func (w *world) SetHandled(_ context.Context, h api.Handled) error {
	return w.step("handled", func() { w.handled = h.Revision })
}

func (w *world) Instances(context.Context) (all []provider.Instance, err error) {
	err = w.step("list", func() {
		for id, params := range w.instances {
			all = append(all, provider.Instance{ID: id, Machine: params.Machine})
		}
	})
	return all, err
}

func (w *world) StartInstance(_ context.Context, params provider.StartParams) (i provider.Instance, err error) {
	err = w.step("start "+params.Machine, func() {
		w.started++
		i.ID = fmt.Sprint("new-", w.started)
		w.instances[i.ID] = params
	})
	return i, err
}

func (w *world) StopInstance(_ context.Context, id string) error {
	return w.step("stop "+id, func() { delete(w.instances, id) })
}

func (w *world) run(t *testing.T) *workertest.Worker {
	w.metrics = prometheus.NewRegistry()
	defer synctest.Wait()
	return workertest.Start(t, provisioner.Run, provisioner.Config{
		API: w, Cloud: w, Agent: workertest.Agent(t), Logger: workertest.Logger(), Registerer: w.metrics,
	})
}

// running returns the machine of each instance.
func (w *world) running() (machines []string) {
	for _, params := range w.instances {
		machines = append(machines, params.Machine)
	}
	slices.Sort(machines)
	return machines
}

func pending(id string) api.MachineInstance { return api.MachineInstance{ID: id, Life: api.Alive} }

func provisioned(id string, life api.Life) api.MachineInstance {
	return api.MachineInstance{ID: id, Life: life, Instance: "old-" + id}
}

func TestOnlyDeadMachinesAreStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(provisioned("0", api.Alive), provisioned("1", api.Dying), provisioned("2", api.Dead), pending("3"))
		w.instances["unknown"] = provider.StartParams{Machine: "9"}
		w.run(t)
		workertest.Want(t, "instances", w.running(), []string{"0", "1", "3", "9"})
		workertest.Want(t, "machines", slices.Sorted(maps.Keys(w.machines)), []string{"0", "1", "3"})
		workertest.Want(t, "handled", w.handled, 7)
	})
}

func TestOneBadMachineStopsOneMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(pending("0"), pending("1"), provisioned("2", api.Dead))
		w.Set("start 0", errors.New("no room"))
		w.Set("stop old-2", errors.New("busy"))
		w.run(t)
		workertest.Want(t, "instances", w.running(), []string{"1", "2"})
		workertest.Want(t, "failures", w.failures, map[string]string{"0": "cannot start an instance: no room", "2": "cannot stop the instance old-2: busy"})
		workertest.Want(t, "handled", w.handled, 7)

		// A new machine does not wait for the others, and does not hurry them.
		_ = w.step("", func() { w.machines["3"] = pending("3") })
		w.changes.Set(api.Machines{})
		time.Sleep(7 * time.Second) // they are tried again after 2 s, and 4 s more
		workertest.Want(t, "metrics", workertest.Metrics(t, w.metrics), map[string]float64{
			"plenum_provisioner_failing_machines":                       2,
			"plenum_provisioner_operation_duration_seconds list ok":     4,
			"plenum_provisioner_operation_duration_seconds start ok":    2,
			"plenum_provisioner_operation_duration_seconds start error": 3,
			"plenum_provisioner_operation_duration_seconds stop error":  3,
		})

		w.Set("start 0", nil)
		w.Set("stop old-2", nil)
		time.Sleep(time.Minute)
		synctest.Wait()
		workertest.Want(t, "instances", w.running(), []string{"0", "1", "3"})
		workertest.Want(t, "failing", workertest.Metrics(t, w.metrics)["plenum_provisioner_failing_machines"], 0)
	})
}

func TestNothingHappensOnAFailedRead(t *testing.T) {
	for _, step := range []string{"read", "after read", "list", "after list"} {
		synctest.Test(t, func(t *testing.T) {
			w, failure := newWorld(provisioned("0", api.Alive), provisioned("1", api.Dead), pending("2")), errors.New("timed out")
			w.Set(step, failure)
			if err := w.run(t).Wait(); !errors.Is(err, failure) || w.handled != 0 || len(w.machines) != 3 {
				t.Errorf("%s: got %v, having handled %d and left %v", step, err, w.handled, w.machines)
			}
			workertest.Want(t, step, w.running(), []string{"0", "1"})
		})
	}
}

func TestWorkCutShortAtAnyStepIsFinished(t *testing.T) {
	for _, step := range []string{"prepare 0", "start 0", "record 0", "stop old-1", "remove 1"} {
		for _, step := range []string{step, "after " + step} {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(pending("0"), provisioned("1", api.Dead))
				w.Set(step, api.ErrConnectionLost)
				if err := w.run(t).Wait(); !errors.Is(err, api.ErrConnectionLost) || len(w.failures) > 0 || w.handled != 0 {
					t.Errorf("%s: got %v, with the failures %v, having handled %d", step, err, w.failures, w.handled)
				}
				w.Set(step, nil)
				w.run(t)
				workertest.Want(t, step, w.running(), []string{"0"})
				workertest.Want(t, step, slices.Collect(maps.Keys(w.machines)), []string{"0"})

				dir := t.TempDir()
				if err := os.WriteFile(filepath.Join(dir, agent.ConfigFile), w.instances[w.machines["0"].Instance].AgentConfig, 0o600); err != nil {
					t.Fatal(err)
				}
				a, err := agent.Open(dir)
				if err != nil {
					t.Fatalf("%s: the recorded instance has no config: %v", step, err)
				}
				c := a.Config()
				workertest.Want(t, step, strings.Join([]string{c.Tag.String(), c.OldPassword, c.Password}, ","), "machine-0,"+w.passwords["0"]+",")
			})
		}
	}
}
