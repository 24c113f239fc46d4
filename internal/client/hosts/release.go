package hosts

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// removalTimeout is how long an enrolled machine's agent has to accept its removal.
const removalTimeout = 30 * time.Second

// ReleaseRemoved takes enrolled hosts by machine ID. It waits for the machines that are being removed,
// and then uninstalls the agents of those that are gone.
func ReleaseRemoved(ctx context.Context, s *client.Session, hosts map[string]home.Host) error {
	if len(hosts) == 0 {
		return nil
	}
	deadline := time.Now().Add(removalTimeout)
	for {
		status, err := client.Call(ctx, s, params.GetFullStatus, rpc.None{})
		if err != nil {
			return err
		}
		gone, dying := map[string]home.Host{}, []string{}
		for _, id := range natural.Keys(hosts) {
			switch machine, found := status.Machines[id]; {
			case !found:
				gone[id] = hosts[id]
			case machine.AgentStatus.Life != "":
				dying = append(dying, id)
			}
		}
		if len(dying) == 0 || time.Now().After(deadline) {
			for _, id := range dying {
				s.Report.Warnf("the agent of machine %s has not answered yet; if it never will, add --force", id)
			}
			return releaseHosts(ctx, s, s.ModelUUID, gone)
		}
		if err := sleep.For(ctx, client.RetryDelay); err != nil {
			return err
		}
	}
}

// releaseModelHosts releases all of a model's enrolled hosts.
func releaseModelHosts(ctx context.Context, s *client.Session, modelUUID string) error {
	hosts, err := s.Home.Hosts(modelUUID)
	if err != nil {
		return err
	}
	return releaseHosts(ctx, s, modelUUID, hosts)
}

// releaseHosts uninstalls the agents of machines that are gone, and forgets their hosts. An agent normally
// uninstalls itself, but not if it was down or was removed by force.
func releaseHosts(ctx context.Context, s *client.Session, modelUUID string, hosts map[string]home.Host) error {
	if err := wrench.Step(ctx, "before-release"); err != nil {
		return err
	}
	ids := natural.Keys(hosts)
	errs := make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(8)
	for i, id := range ids {
		group.Go(func() error {
			errs[i] = machineAgent(hosts[id].SSH, modelUUID, id).Uninstall(ctx)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return s.Home.ForgetHost(modelUUID, id)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, id := range ids {
		if errs[i] != nil {
			warnAgentLeft(s.Report, "machine "+id, service.Machine, errs[i])
		}
	}
	return nil
}

func machineAgent(host remote.Host, modelUUID, machine string) remote.Agent {
	return remote.Agent{Host: host, Kind: service.Machine, ID: service.MachineID(modelUUID, machine)}
}

// warnAgentLeft tells the user how to remove an agent that could not be uninstalled from here.
func warnAgentLeft(report client.Reporter, owner string, a service.Agent, err error) {
	report.Warnf("%s may have left its agent behind: %v\nTo remove the agent, run this on its host: %s",
		owner, err, a.UninstallCommand())
}
