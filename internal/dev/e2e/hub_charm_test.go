package e2e_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/charmhub/hubtest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// kettleHub has the charm kettle: revision 1 in stable, and revision 2 in edge. Its status shows its resource.
func kettleHub(t *testing.T, c *e2etest.Controller) *hubtest.Hub {
	hub := hubtest.New(t)
	for i, channel := range []string{"stable", "edge"} {
		dir := c.Charm("kettle", "resources: {tea: {type: file, filename: tea.txt}}",
			`[ $hook != config-changed ] || status-set active "$(cat channel) $(cat "$(resource-get tea)")"`,
			e2etest.Files{"channel": channel})
		hub.Publish(hubtest.Revision{
			Name: "kettle", Revision: i + 1, Archive: hubtest.Pack(t, dir),
			Bases:     []string{"ubuntu@24.04", "ubuntu@24.04:arm64"},
			Resources: []hubtest.Resource{{Name: "tea", Revision: i + 1, Content: fmt.Sprint("tea-", i+1)}},
		}, channel)
	}
	return hub
}

// exerciseHub runs a charm from a hub on machine 0, in a model that was made before there were hubs.
func exerciseHub(t *testing.T, c *e2etest.Controller) {
	t.Helper()
	c.Run("model-config", "charmhub-url="+kettleHub(t, c).URL)
	c.Do("deploy", "kettle", "--to", "0")
	wantEqual(t, "the status", c.Unit("kettle/0").Workload.Message, "stable tea-1")
	c.Do("refresh", "kettle", "--channel", "edge")
	wantEqual(t, "the status", c.Unit("kettle/0").Workload.Message, "edge tea-2")
	c.Refuse("cannot be changed", "model-config", "--reset", "charmhub-url")
	c.Do("remove-application", "kettle", "--no-prompt")
}

func TestHubCharmOutlivesItsHub(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t, "a")
	c.Bootstrap("b", "--no-switch")
	hub := kettleHub(t, c)
	c.Run("add-model", "shop", "--config", "charmhub-url="+hub.URL)
	c.Do("deploy", "kettle", "--channel", "edge", "--revision", "1")
	hub.Close()

	c.Run("migrate", "shop", "b")
	c.Run("switch", "b:shop")
	file := filepath.Join(c.Scratch, "backup.zip")
	c.Run("create-backup", "--filename", file)
	c.Run("restore-backup", file, "--replace")
	c.Run("switch", "b:shop")
	c.Do("add-unit", "kettle")
	wantEqual(t, "the new unit's status", c.Unit("kettle/1").Workload.Message, "stable tea-2")
	wantText(t, c.Run("status", "--format", "json"), `"charm-channel":"latest/edge"`, `/kettle-2"`)
	c.Refuse("cannot reach the hub", "refresh", "kettle")
}
