package provisioner_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

// relisted is a cloud whose list of instances a test may edit.
type relisted struct {
	provider.Cloud
	edit func([]provider.Instance) []provider.Instance
}

func (c relisted) Instances(ctx context.Context) ([]provider.Instance, error) {
	all, err := c.Cloud.Instances(ctx)
	if err == nil && c.edit != nil {
		all = c.edit(all)
	}
	return all, err
}

func TestAnInstanceThatAnotherMachineHoldsIsNeverStopped(t *testing.T) {
	twin := provider.Instance{ID: "old-0", Machine: "1"}
	recordedTwice := api.MachineInstance{ID: "1", Life: api.Alive, Instance: twin}
	for name, test := range map[string]struct {
		second api.MachineInstance
		tags   []string // the machines under which the cloud lists the instance
	}{
		"listed for a new machine":        {pending("1"), []string{"0", "1"}},
		"listed only for a new machine":   {pending("1"), []string{"1"}},
		"listed for a running machine":    {provisioned("1", api.Alive), []string{"0", "1"}},
		"listed for a removed machine":    {provisioned("1", api.Alive), []string{"0", "7"}},
		"recorded twice":                  {recordedTwice, []string{"0", "1"}},
		"recorded twice, but listed once": {recordedTwice, []string{"0"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(test.second)
				first := provisioned("0", api.Alive)
				w.machines["0"] = first
				w.fake.Put(providertest.Instance{Instance: first.Instance, Model: modelUUID})
				w.editList = func(all []provider.Instance) (edited []provider.Instance) {
					for _, instance := range all {
						if instance.ID != twin.ID {
							edited = append(edited, instance)
							continue
						}
						for _, instance.Machine = range test.tags {
							edited = append(edited, instance)
						}
					}
					return edited
				}
				h := w.host(t)
				pass(5 * time.Minute)
				if health := h.Health(); !strings.Contains(health, "old-0") {
					t.Errorf("the clash is not flagged: the health is %q", health)
				}
				if test.second.Instance.ID == "" && !strings.Contains(w.failures["1"], "both machine 0 and machine 1") {
					t.Errorf("the failures are %v", w.failures)
				}
				workertest.Want(t, "starts", w.starts(""), 0)

				test.second.Life, test.second.Attempt = api.Dead, 1
				w.set(test.second)
				pass(5 * time.Minute)
				workertest.Want(t, "machines", slices.Collect(maps.Values(w.machines)), []api.MachineInstance{first})
				workertest.Want(t, "instances", w.running(), []string{"0"})

				w.set(provisioned("0", api.Dead))
				pass(5 * time.Minute)
				workertest.Want(t, "instances once their holder is removed", w.running(), nil)
				workertest.Want(t, "health", h.Health(), "")
			})
		})
	}
}
