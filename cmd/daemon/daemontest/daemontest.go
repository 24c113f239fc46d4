// Package daemontest runs a real controller inside a test, for testing an extension's methods and workers.
// It needs no binaries and no root. It runs no agents, so nothing happens to the model unless the test does it.
package daemontest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Controller is a running controller with one model. A method that cannot do its job ends the test.
type Controller struct {
	t testing.TB
	c *controllertest.Controller
}

// New starts a controller that lasts as long as the test.
func New(t testing.TB, extensions ...*extension.Extension) *Controller {
	t.Helper()
	c := &Controller{t: t, c: controllertest.New(t)}
	c.Upgrade(extensions...)
	return c
}

// Upgrade replaces the controller's extensions, and converts their records, as an upgrade to another build would.
func (c *Controller) Upgrade(extensions ...*extension.Extension) {
	c.t.Helper()
	set, err := extension.NewSet(extensions...)
	c.must(err)
	c.c.State.SetExtensions(extend.SetOf(set))
	c.must(c.c.State.UpgradeExtensionRecords(c.t.Context()))
}

// Deploy adds an application. Its units are APP/0, APP/1 and so on, each on a new machine. Machines count from 0.
func (c *Controller) Deploy(application string, units int) {
	c.t.Helper()
	c.c.Deploy(application, units)
}

// Remove removes an application, a machine or a unit by force, with all that is in it.
func (c *Controller) Remove(kind extension.Owner, name string) {
	c.t.Helper()
	c.c.Change(func(t *state.Txn) error {
		switch kind {
		case extension.Application:
			return t.DestroyApplication(name, true)
		case extension.Unit:
			return t.DestroyUnit(name, true)
		case extension.Machine:
			if err := t.DestroyMachine(name, true); err != nil {
				return err
			}
			return t.RemoveMachine(name)
		}
		return fmt.Errorf("cannot remove the %s", kind)
	})
}

// User logs in as the user.
func (c *Controller) User() extension.Conn {
	c.t.Helper()
	return userConn{c.c.User()}
}

type userConn struct{ client *rpc.Client }

func (u userConn) CallExtension(ctx context.Context, call api.ExtensionCall) (api.ExtensionReply, error) {
	return params.CallExtension.Call(ctx, u.client, call)
}

// Agent logs in as a machine such as "0", as a unit such as "app/0", or for "" as the model's workers.
func (c *Controller) Agent(name string) *api.Conn {
	c.t.Helper()
	if name == "" {
		name = state.ModelAgent
	}
	return c.c.Dial(name)
}

// Check runs the extensions' checks once. It returns what `plenum wait` would still wait for, a line
// each, and the failures.
func (c *Controller) Check() (pending string, failed error) {
	c.t.Helper()
	found, err := state.Read(c.c.Model, func(v state.View) (s params.Settlement, _ error) {
		c.c.State.AddExtensionObstacles(v, &s)
		return s, nil
	})
	c.must(err)
	var lines []string
	for _, obstacle := range found.Awaited {
		lines = append(lines, obstacle.Entity+": "+obstacle.Message)
	}
	for _, obstacle := range found.Errors {
		failed = errors.Join(failed, errors.New(obstacle.Entity+": "+obstacle.Message))
	}
	return strings.Join(lines, "\n"), failed
}

func (c *Controller) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
