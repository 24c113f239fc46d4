package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func nodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes",
		Short: "List a controller's nodes",
		Long: `List a controller's nodes, and the models whose workers each of them runs. This client
also learns the addresses of any nodes that another has added.`,
		Example: "  plenum nodes --format json",
		Args:    takes(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml")
	return controllerCommand(cmd, func(ctx context.Context, c *model, _ []string) error {
		list, err := call(ctx, c, params.ListNodes, rpc.None{})
		if err == nil {
			err = c.learnAddresses(list.Nodes)
		}
		if err != nil {
			return err
		}
		if format.structured() {
			return format.write(c.out, list.Nodes)
		}
		t := newTable("Node", "Agent", "Status", "Version", "Address", "Models")
		for _, n := range list.Nodes {
			status := "up"
			if !n.Up {
				status = "down"
			} else if !n.Voter {
				status = "joining"
			}
			t.add(n.ID, params.NodeName(n.ID), status, n.Version, n.Addresses[0], strings.Join(n.Models, ", "))
		}
		return writeTables(c.out, t)
	})
}

// learnAddresses records where the voters are. A loopback address is of use only for one on this host.
func (m *model) learnAddresses(nodes []params.NodeStatus) error {
	var addresses []string
	for _, n := range nodes {
		isHere := slices.ContainsFunc(m.controller.Nodes(), func(known home.Node) bool { return known.ID == n.ID && !known.IsRemote() })
		for i, address := range n.Addresses {
			if n.Voter && (i == 0 || isHere) {
				addresses = append(addresses, address)
			}
		}
	}
	// A lone controller may be known by an address that only this client has, as of a tunnel.
	if len(nodes) == 1 && len(m.controller.Grown) == 0 || slices.Equal(addresses, m.controller.Addresses) {
		return nil
	}
	m.controller.Addresses = addresses
	return m.home.RecordNodes(m.controller)
}

func nodeAgent(c home.Controller, n home.Node) remote.Agent {
	return remote.Agent{Host: n.Host, Kind: service.Controller, ID: c.UUID}
}

// controllerProcesses returns the agent of each node that this client knows.
func controllerProcesses(m *model) (processes []agentProcess) {
	for _, n := range m.controller.Nodes() {
		p := agentProcess{name: params.NodeName(n.ID), dir: m.home.NodeDir(m.controller.Name, n.ID)}
		if n.IsRemote() {
			p = remoteProcess(p.name, n.Address, nodeAgent(m.controller, n))
		}
		processes = append(processes, p)
	}
	return processes
}

// hostOfEngine returns the node that runs a model's engine, or else the first.
func hostOfEngine(ctx context.Context, nodes []agentProcess, name string) agentProcess {
	if len(nodes) == 1 {
		return nodes[0]
	}
	_, errs := askAll(nodes, func(p agentProcess) (engine.Snapshot, error) { return p.Snapshot(ctx, name) })
	return nodes[max(0, slices.Index(errs, nil))]
}

// diagnoseNodes is diagnoseController for one that has several nodes.
func diagnoseNodes(ctx context.Context, m *model) string {
	nodes := controllerProcesses(m)
	_, errs := askAll(nodes, func(p agentProcess) (introspect.Info, error) { return p.find(ctx) })
	var missing []string
	for i, err := range errs {
		if err != nil {
			missing = append(missing, nodes[i].name)
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf(`not running or not reachable: %s. To start what is down, run "plenum start-controller %s"`, strings.Join(missing, ", "), m.controller.Name)
}

// isHere reports whether any of a controller's nodes has files on this host.
func isHere(h home.Home, c home.Controller) bool {
	return slices.ContainsFunc(c.Nodes(), func(n home.Node) bool { return !n.IsRemote() && exists(h.NodeDir(c.Name, n.ID)) })
}

// hostError is a failure to remove a node from another host.
type hostError struct{ error }

func (e hostError) Unwrap() error { return e.error }

// removeNodes ends the nodes and deletes their files. That leaves the machines alone.
func removeNodes(ctx context.Context, h home.Home, c home.Controller, nodes []home.Node) error {
	errs := make([]error, len(nodes))
	var removing sync.WaitGroup
	for i, n := range nodes {
		removing.Go(func() {
			switch {
			case !n.IsRemote():
				errs[i] = removeDataDir(ctx, h.NodeDir(c.Name, n.ID), true)
			case c.UUID != "": // a bootstrap that is cut short undoes itself
				if err := nodeAgent(c, n).Uninstall(ctx); err != nil {
					errs[i] = hostError{err}
				}
			}
		})
	}
	removing.Wait()
	return errors.Join(errs...)
}

// destroyNodes is removeNodes for them all. The last, which is on the host of any machines
// that the controller has made, destroys those that are left.
func destroyNodes(ctx context.Context, h home.Home, c home.Controller) error {
	others, last := slices.Clone(c.Nodes()), -1
	for i, n := range slices.Backward(others) {
		dir := h.NodeDir(c.Name, n.ID)
		if _, down := introspect.Find(dir); !n.IsRemote() && exists(dir) && (last < 0 || down == nil) { // one that runs knows every model
			last = i
		}
	}
	if last < 0 {
		return removeNodes(ctx, h, c, others)
	}
	dir := h.NodeDir(c.Name, others[last].ID)
	left := removeNodes(ctx, h, c, slices.Delete(others, last, last+1))
	return cmp.Or(removeDataDir(ctx, dir, c.UUID != "", "--last-node"), left)
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}
