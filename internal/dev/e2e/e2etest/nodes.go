package e2etest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// AwaitNodes waits until exactly the given nodes are up, and one of them runs the workers
// of the model "default". It returns all the nodes.
func (c *Controller) AwaitNodes(up ...string) (nodes []params.NodeStatus) {
	c.t.Helper()
	Eventually(c.t, func() error {
		output, err := c.Try("nodes", "--format", "json")
		nodes = nil
		if err == nil {
			err = json.Unmarshal([]byte(output), &nodes)
		}
		var found, models []string
		for _, n := range nodes {
			if n.Up && n.Voter {
				found, models = append(found, n.ID), append(models, n.Models...)
			}
		}
		if err == nil && (!slices.Equal(found, up) || !slices.Contains(models, "default")) {
			err = fmt.Errorf("want the nodes %s up, and the model running: %s", strings.Join(up, ", "), output)
		}
		return err
	})
	return nodes
}
