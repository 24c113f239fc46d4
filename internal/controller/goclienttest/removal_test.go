package goclienttest_test

import (
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

const wholeStatus = `{"patterns": null}`

// Unless it has --no-prompt, the juju command sends a dry run before it asks its question.
func TestRemovalsSayWhatGoesAndObeyDryRun(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("db", 2, controllertest.Files{"metadata.yaml": "name: db\nstorage: {data: {type: filesystem}}"})
	m := goclienttest.OpenModel(t, c)
	removals := []struct{ method, request, info string }{
		{
			"Application.DestroyUnit",
			`{"units": [{"unit-tag": "unit-db-1", "destroy-storage": true, "force": true, "max-wait": 0,
				"dry-run": %v}]}`,
			`{"destroyed-units": null, "destroyed-storage": [{"tag": "storage-data-1"}]}`,
		},
		{
			"MachineManager.DestroyMachineWithParams",
			`{"machine-tags": ["machine-0"], "force": true, "keep": false, "max-wait": 0, "dry-run": %v}`,
			`{"machine-id": "0", "destroyed-units": [{"tag": "unit-db-0"}]}`,
		},
		{
			"Application.DestroyApplication",
			`{"applications": [{"application-tag": "application-db", "force": false, "dry-run": %v}]}`,
			`{}`,
		},
	}
	for _, r := range removals {
		m.Call(r.method, r.request, true).Want(`{"results": [{"info": %s}]}`, r.info)
	}
	m.Call(removals[2].method, removals[2].request, true).
		Want(`{"results": [{"info": {"destroyed-units": [{"tag": "unit-db-0"}, {"tag": "unit-db-1"}]}}]}`)
	m.Call("Client.FullStatus", wholeStatus).Want(`{"machines": {"0": {"agent-status": {"life": ""}}},
		"applications": {"db": {"life": "", "units": {"db/0": {}, "db/1": {"agent-status": {"life": ""}}}}}}`)

	for _, r := range removals {
		m.Call(r.method, r.request, false).Want(`{"results": [{"info": %s}]}`, r.info)
	}
	m.Call("Client.FullStatus", wholeStatus).Want(`{"applications": {"db": null}}`)
	gone := m.Try(removals[2].method, removals[2].request, true).Want(`{"results": [{"info": null}]}`)
	gone.WantFailure("not found", `"db"`)
}

func TestTimeoutShortensAForcedRemovalOfAModel(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	controller := goclienttest.OpenController(t, c)
	controller.Call("ModelManager.DestroyModels", `{"models": [{"model-tag": %q, "destroy-storage": true,
		"force": true, "max-wait": 3600000000000, "timeout": 1000000000}]}`, controller.ModelTag)
	teardown, err := state.Read(c.Model, state.View.Teardown)
	if err != nil || teardown.ForceAt.IsZero() || time.Until(teardown.ForceAt) > time.Second {
		t.Errorf("the removal is forced at %v (%v), want within a second", teardown.ForceAt, err)
	}
}
