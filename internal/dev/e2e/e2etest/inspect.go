package e2etest

import (
	"fmt"
	"io"
	"net/http"
	"syscall"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

// Status is the part of `plenum status --format json` that tests look at.
type Status struct {
	Machines map[string]struct {
		Agent State `json:"juju-status"`
	}
	Applications map[string]struct {
		Status State `json:"application-status"`
		Units  map[string]Unit
	}
}

// Unit is a unit in a Status.
type Unit struct {
	Workload     State `json:"workload-status"`
	Agent        State `json:"juju-status"`
	Leader       bool
	Machine      string
	Address      string   `json:"public-address"`
	Ports        []string `json:"open-ports"`
	Subordinates map[string]Unit
}

// State is one status.
type State struct{ Current, Message string }

// Status returns the model's status.
func (c *Controller) Status() Status {
	c.t.Helper()
	return JSON[Status](c, "status")
}

// Unit returns the status of a unit, which must exist. It may be a subordinate.
func (c *Controller) Unit(name string) Unit {
	c.t.Helper()
	for _, app := range c.Status().Applications {
		for principal, unit := range app.Units {
			if principal == name {
				return unit
			} else if subordinate, found := unit.Subordinates[name]; found {
				return subordinate
			}
		}
	}
	c.t.Fatalf("there is no unit %s", name)
	return Unit{}
}

// Agent is an item of `plenum agents`.
type Agent struct {
	Name       string
	PID        int
	DataDir    string `json:"data-dir"`
	MetricsURL string `json:"metrics-url"`
}

// Agent returns the controller or a machine agent, once it is running.
func (c *Controller) Agent(name string) (found Agent) {
	c.t.Helper()
	Eventually(c.t, func() error {
		for _, found = range JSON[[]Agent](c, "agents") {
			if found.Name == name && found.PID != 0 {
				return nil
			}
		}
		return fmt.Errorf("the agent %s is not running", name)
	})
	return found
}

// Kill sends SIGKILL to an agent, and returns once the process has ended. Its parent starts it again.
func (c *Controller) Kill(name string) {
	c.t.Helper()
	c.KillIn(c.Agent(name).DataDir)
}

// KillIn is Kill for the agent that runs in a data directory.
func (c *Controller) KillIn(dataDir string) {
	c.t.Helper()
	info, err := introspect.Find(dataDir)
	c.must(err)
	victim := c.identify(info.PID)
	c.must(victim.Signal(syscall.SIGKILL))
	c.must(victim.Wait(c.t.Context()))
}

// KillUntil is Kill, but the agent stays down until resume is called.
func (c *Controller) KillUntil(name string) (resume func()) {
	c.t.Helper()
	parent, _, err := supervisor.Parent(c.Agent(name).DataDir)
	c.must(err)
	c.must(parent.Signal(syscall.SIGSTOP))
	resume = func() { c.must(parent.Signal(syscall.SIGCONT)) }
	c.t.Cleanup(resume)
	c.Kill(name)
	return resume
}

func (c *Controller) identify(pid int) process.ID {
	c.t.Helper()
	id, err := process.Identify(pid)
	c.must(err)
	return id
}

func (c *Controller) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Graph returns an agent's live graph.
func (c *Controller) Graph(agent string) engine.Snapshot {
	c.t.Helper()
	return JSON[engine.Snapshot](c, "engine", "graph", agent)
}

// Get returns the body of a page, and fails the test unless the status is 200.
func (c *Controller) Get(url string) string {
	c.t.Helper()
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	c.must(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	c.must(err)
	if resp.StatusCode != http.StatusOK {
		c.t.Fatalf("%s answered %s: %s", url, resp.Status, body)
	}
	return string(body)
}
