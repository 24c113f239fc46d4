package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	// manualPrefix begins the instance ID of an enrolled machine. Its host follows.
	manualPrefix = "manual:"

	// hintTimeout is how long the controller has to answer a command that can do without it.
	hintTimeout = 3 * time.Second

	// removalTimeout is how long an enrolled machine's agent has to accept its removal.
	removalTimeout = 30 * time.Second
)

func remoteProcess(name, address string, a remote.Agent) agentProcess {
	return agentProcess{name: name, dir: a.Kind.Dir(), address: address, tunnel: remote.NewTunnel(a)}
}

func machineAgent(host remote.Host, modelUUID, machine string) remote.Agent {
	return remote.Agent{Host: host, Kind: service.Machine, ID: service.MachineID(modelUUID, machine)}
}

// isLoopbackOnly reports whether a controller has no address for other hosts.
func isLoopbackOnly(c home.Controller) bool {
	return !slices.ContainsFunc(c.Addresses, func(address string) bool {
		return !net.ParseIP(hostOf(address)).IsLoopback()
	})
}

// remoteMachines returns the model's enrolled machines and its containers.
func remoteMachines(ctx context.Context, m *model) (machines []agentProcess, err error) {
	hosts, err := enrolledHosts(ctx, m)
	for id, host := range hosts {
		machines = append(machines, remoteProcess("machine-"+id, host.Address, machineAgent(host.SSH, m.uuid, id)))
	}
	if err != nil || m.controller.Cloud != lxdProvider {
		return machines, err
	}
	containers, err := remote.LXD(m.controller.LXDDir).Containers(ctx, m.uuid)
	for _, c := range containers {
		machines = append(machines, remoteProcess("machine-"+c.Machine, c.Address, machineAgent(c, m.uuid, c.Machine)))
	}
	return machines, err
}

// enrolledHosts returns those in the client's files. If the controller answers, it adds
// any that other clients have enrolled, and leaves out any that they have removed.
func enrolledHosts(ctx context.Context, m *model) (map[string]home.Host, error) {
	hosts, err := m.home.Hosts(m.uuid)
	if err != nil || isLoopbackOnly(m.controller) {
		return hosts, err
	}
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	status, err := call(ctx, m, params.GetFullStatus, rpc.None{})
	if err != nil {
		return hosts, nil
	}
	maps.DeleteFunc(hosts, func(id string, _ home.Host) bool { return status.Machines[id].ID == "" })
	for id, machine := range status.Machines {
		name, enrolled := strings.CutPrefix(machine.InstanceID, manualPrefix)
		ssh, err := remote.ParseSSH(name)
		if _, known := hosts[id]; enrolled && !known && err == nil {
			hosts[id] = home.Host{SSH: ssh, Address: machine.DNSName}
			if err := m.home.RecordHost(m.uuid, id, hosts[id]); err != nil {
				return nil, err
			}
		}
	}
	return hosts, nil
}

// releaseHosts clears the hosts of machines that are gone. An agent does that itself
// when it hears of its end, but one that was down or removed by force has not.
func releaseHosts(ctx context.Context, m *model, modelUUID string, hosts map[string]home.Host) error {
	ids := natural.Keys(hosts)
	left := make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(8)
	for i, id := range ids {
		group.Go(func() error {
			if left[i] = machineAgent(hosts[id].SSH, modelUUID, id).Uninstall(ctx); ctx.Err() != nil {
				return ctx.Err()
			}
			return m.home.ForgetHost(modelUUID, id)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, id := range ids {
		if left[i] != nil {
			m.warnOfRemains("machine "+id, service.Machine, left[i])
		}
	}
	return nil
}

// releaseModelHosts is releaseHosts for all of a model's.
func releaseModelHosts(ctx context.Context, m *model, modelUUID string) error {
	hosts, err := m.home.Hosts(modelUUID)
	if err != nil {
		return err
	}
	return releaseHosts(ctx, m, modelUUID, hosts)
}

func (c console) warnOfRemains(what string, a service.Agent, err error) {
	c.warn("%s may have left its agent behind: %v\nTo remove that, run on its host: %s", what, err, a.UninstallCommand())
}

// diagnoseController asks the host of a controller that does not answer why that is.
func diagnoseController(ctx context.Context, m *model) string {
	if len(m.controller.Nodes()) > 1 {
		return diagnoseNodes(ctx, m)
	}
	_, err := controllerProcesses(m)[0].find(ctx)
	switch {
	case errors.Is(err, introspect.ErrNotRunning) && !m.controller.IsRemote():
		return fmt.Sprintf(`if it stays down, run "plenum start-controller %s"`, m.controller.Name)
	case errors.Is(err, introspect.ErrNotRunning):
		return `if it stays down, run "plenum agents restart controller"`
	case errors.Is(err, remote.ErrNotInstalled):
		return fmt.Sprintf(`%s answers, but is not bootstrapped; forget it with "plenum destroy-controller %s"`, m.controller.Host, m.controller.Name)
	case errors.Is(err, remote.ErrUnreachable):
		return errors.Unwrap(err).Error()
	case err == nil && m.controller.IsRemote():
		return "it runs on its host, so a firewall may be in the way"
	}
	return ""
}

// releaseRemoved waits for those of the hosts' machines that are being removed, and releases them.
func releaseRemoved(ctx context.Context, m *model, hosts map[string]home.Host) error {
	if len(hosts) == 0 {
		return nil
	}
	for deadline := time.Now().Add(removalTimeout); ; {
		status, err := call(ctx, m, params.GetFullStatus, rpc.None{})
		if err != nil {
			return err
		}
		gone, going := maps.Clone(hosts), []string{}
		for _, id := range natural.Keys(hosts) {
			if machine, found := status.Machines[id]; found {
				if delete(gone, id); machine.AgentStatus.Life != "" {
					going = append(going, id)
				}
			}
		}
		if len(going) == 0 || time.Now().After(deadline) {
			for _, id := range going {
				m.warn("the agent of machine %s has not answered yet; if it never will, add --force", id)
			}
			return releaseHosts(ctx, m, m.uuid, gone)
		}
		if err := sleep(ctx, redialDelay); err != nil {
			return err
		}
	}
}
