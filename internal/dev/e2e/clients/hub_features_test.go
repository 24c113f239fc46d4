//go:build real

package clients_test

import (
	"fmt"
	"testing"

	"github.com/plenum-agents/plenum/internal/charmhub/hubtest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestRealLibjujuHubFeatures(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t)
	publish := func(name, meta string, revision int, channel string, resources ...hubtest.Resource) {
		hub.Publish(hubtest.Revision{
			Name: name, Revision: revision, Resources: resources, Bases: []string{"ubuntu@22.04", "ubuntu@24.04"},
			Archive: hubtest.Zip(t, map[string]string{
				"metadata.yaml": "name: " + name + "\n" + meta, "version": fmt.Sprint(revision),
				"dispatch": "#!/bin/sh\nstatus-set active\n",
			}),
		}, channel)
	}
	const kettle = "resources: {tea: {type: file, filename: tea.txt}}"
	publish("kettle", kettle, 7, "stable", hubtest.Resource{Name: "tea", Revision: 3, Content: "green"})
	publish("kettle", kettle, 9, "edge", hubtest.Resource{Name: "tea", Revision: 4, Content: "black"})
	publish("lid", "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}", 1, "stable")
	hub.Publish(hubtest.Revision{Name: "tea-set", Revision: 2, Archive: hubtest.Zip(t, map[string]string{
		"bundle.yaml": `
applications:
  kettle: {charm: kettle, channel: edge, revision: 7, series: jammy, num_units: 1, resources: {tea: 3}}
  lid: {charm: lid}
relations: [[kettle, lid]]`,
	})}, "stable")
	e2etest.Bootstrap(t, "--config", "charmhub-url="+hub.URL).RunPytest("test_hub_features.py")
}
