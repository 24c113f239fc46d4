package e2e_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/internal/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/supervisor"
)

func TestAgentsComeBackAfterTheHostHasRebooted(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Do("deploy", c.Charm("app", "", ""))
	for _, name := range []string{"machine-0", "controller"} {
		parent, _, err := supervisor.Parent(c.Agent(name).DataDir)
		if err := errors.Join(err, parent.Signal(syscall.SIGTERM), parent.Wait(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	c.Refuse(`run "plenum agents restart controller"`, "status")

	c.Run("agents", "restart", "controller")
	c.Run("agents", "restart", "machine-0")
	wantText(t, c.Exec("app/0", "echo $JUJU_UNIT_NAME"), "app/0")
}
