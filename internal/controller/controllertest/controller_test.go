package controllertest_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

func TestAgentsLogInAcrossARestart(t *testing.T) {
	c := controllertest.New(t)
	before := c.Dial(c.Deploy("app", 2)[1])
	c.StopAPI()
	<-before.Broken()
	c.StartAPI()

	c.Dial("app/0")
	c.Dial(state.ModelAgent)
	machine, err := c.Dial("1").Machine().Read(t.Context())
	if err != nil || machine.Units["app/1"] != api.Alive {
		t.Errorf("machine 1 is %+v, %v", machine, err)
	}
}
