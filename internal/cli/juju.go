package cli

import (
	"os"
	"regexp"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// JujuName is the name under which the client gives Juju's version in place of its own, because test suites choose
// their path by it.
const JujuName = "juju"

// ActAsJuju renames the tree that [New] has returned to [JujuName].
func ActAsJuju(root *cobra.Command) {
	root.Use, root.Version = JujuName, jujuBinaryVersion()
	root.SetVersionTemplate("{{.Version}}\n")
}

// shownVersion returns what to show as the version of a model, a controller or an agent.
func (c console) shownVersion(own string) string {
	if c.asJuju && own != "" {
		return version.Juju
	}
	return own
}

// setShownVersions applies shownVersion to the model and to each agent in a status.
func (c console) setShownVersions(full *params.FullStatus) {
	full.Model.Version = c.shownVersion(full.Model.Version)
	for id, machine := range full.Machines {
		machine.AgentStatus.Version = c.shownVersion(machine.AgentStatus.Version)
		full.Machines[id] = machine
	}
	for _, app := range full.Applications {
		c.setShownUnitVersions(app.Units)
	}
}

func (c console) setShownUnitVersions(units map[string]params.UnitStatus) {
	for name, unit := range units {
		unit.AgentStatus.Version = c.shownVersion(unit.AgentStatus.Version)
		units[name] = unit
		c.setShownUnitVersions(unit.Subordinates)
	}
}

var osID = regexp.MustCompile(`(?m)^ID=["']?(ubuntu|centos)\b`)

// jujuBinaryVersion returns a version such as 3.6.0-ubuntu-amd64. Juju has names for only a few kinds of Linux.
func jujuBinaryVersion() string {
	system := "genericlinux"
	release, _ := os.ReadFile("/etc/os-release")
	if id := osID.FindSubmatch(release); id != nil {
		system = string(id[1])
	}
	return version.Juju + "-" + system + "-" + runtime.GOARCH
}
