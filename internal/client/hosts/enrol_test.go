package hosts_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/clienttest"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// serveMachine has the fake controller add machine 7 when asked. The result says whether the machine exists.
func (f fixture) serveMachine() *atomic.Bool {
	var exists atomic.Bool
	f.fake.Mux.HandleFunc("/model/default-uuid/binaries/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "{}")
	})
	clienttest.Handle(f.fake, params.AddMachines, func(params.AddMachinesArgs) (params.AddedMachines, error) {
		exists.Store(true)
		return params.AddedMachines{Machines: []params.AddedMachine{{ID: "7"}}}, nil
	})
	clienttest.Handle(f.fake, params.DestroyMachines, func(params.DestroyMachinesArgs) (params.Removals, error) {
		exists.Store(false)
		return params.Removals{}, nil
	})
	clienttest.Handle(f.fake, params.GetFullStatus, func(rpc.None) (status params.FullStatus, _ error) {
		if exists.Load() {
			status.Machines = map[string]params.MachineStatus{"7": {ID: "7"}}
		}
		return status, nil
	})
	clienttest.Answer(f.fake, params.ProvisioningScript, params.Script{}, nil)
	return &exists
}

func (f fixture) enrolled(s *client.Session) map[string]home.Host {
	enrolled, err := hosts.Enrolled(f.Context(), s)
	f.must(err)
	return enrolled
}

func TestHostIsReleasedOnlyOnceItsMachineIsGone(t *testing.T) {
	f := newFixture(t)
	s, exists := f.bootstrap("local"), f.serveMachine()
	id, err := hosts.Enrol(t.Context(), s, "me@server.invalid", "")
	f.must(err)
	f.wantCommands("ssh probe", "ssh install")
	want := map[string]home.Host{id: {SSH: remote.SSH{User: "me", Host: "server.invalid"}, Address: "localhost"}}
	f.same(f.enrolled(s), want)
	agent, err := hosts.FindAgent(t.Context(), s, "7")
	f.must(err)
	f.same(agent.Process.Tunnel.Agent.Host.String(), "me@server.invalid")

	f.must(hosts.ReleaseRemoved(t.Context(), s, want))
	f.wantCommands()
	exists.Store(false)
	f.must(hosts.ReleaseRemoved(t.Context(), s, want))
	f.wantCommands("ssh uninstall")
	f.same(len(f.enrolled(s)), 0)
}

func TestFailedEnrolmentIsUndone(t *testing.T) {
	for step, commands := range map[string][]string{
		"probe":   {"ssh probe"},
		"install": {"ssh probe", "ssh install", "ssh uninstall"},
	} {
		t.Run(step, func(t *testing.T) {
			f := newFixture(t)
			s, exists := f.bootstrap("local"), f.serveMachine()
			f.write("fail-"+step, "")
			_, err := hosts.Enrol(t.Context(), s, "server.invalid", "")
			f.wantError(err, step+" went wrong")
			f.wantCommands(commands...)
			f.same(exists.Load(), false)
			f.same(len(f.enrolled(s)), 0)
		})
	}
}
