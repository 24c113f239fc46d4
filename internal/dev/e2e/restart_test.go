package e2e_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

// shutDown stops the agents in some data directories, and their parents.
func shutDown(t *testing.T, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		parent, _, err := supervisor.Parent(dir)
		if err := errors.Join(err, parent.Signal(syscall.SIGTERM), parent.Wait(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAgentsComeBackAfterTheHostHasRebooted(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Do("deploy", c.Charm("app", "", ""))
	machine, controller := c.Agent("machine-0").DataDir, c.Agent("controller").DataDir
	c.Run("add-model", "other")
	shutDown(t, machine, controller)
	c.Refuse(`run "plenum start-controller local"`, "status")
	c.Run("start-controller")
	c.Run("switch", "default")
	wantText(t, c.Exec("app/0", "echo $JUJU_UNIT_NAME"), "app/0")

	before := c.Run("agents")
	c.Run("start-controller", "local")
	wantEqual(t, "the agents, after a start that had nothing to do", c.Run("agents"), before)

	shutDown(t, machine)
	c.Run("agents", "restart", "machine-0")
	c.Wait()
}
