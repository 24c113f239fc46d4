package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// growTimeout is how long a controller may be out of reach in the midst of enable-ha.
const growTimeout = time.Minute

func enableHACommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enable-ha",
		Short: "Grow a controller to three nodes, or replace one that is lost",
		Long: `Grow a controller to three nodes, so that it outlives any one of them. With -n 5 it
outlives any two. The new nodes are installed over SSH on the hosts of --to, or else are
processes on this host.

--replace first removes for good a node that is down; "plenum nodes" has its number.
If the command fails or is interrupted, run it again.`,
		Example: `  plenum enable-ha
  plenum enable-ha --to admin@server2,admin@server3
  plenum enable-ha --replace 1 --to admin@server4`,
		Args: takes(0, 0),
	}
	var g growth
	cmd.Flags().IntVarP(&g.size, "num-nodes", "n", 0, "how many nodes to have: 3 or 5 (default 3, unless there are more)")
	cmd.Flags().StringSliceVar(&g.to, "to", nil, "a `[USER@]HOST[:PORT]` for each new node")
	cmd.Flags().StringSliceVar(&g.replace, "replace", nil, "the number of a `NODE` that is lost")
	cmd.Flags().StringVar(&g.binary, "agent-binary", "", "`path` of the plenumd to run; the default is that of a node on this host, or else as for bootstrap")
	return controllerCommand(cmd, func(ctx context.Context, c *model, _ []string) error {
		g.model = c
		return g.run(ctx)
	})
}

// growth is one run of enable-ha.
type growth struct {
	*model
	size        int
	to, replace []string
	binary      string
}

// recruit is a node that is yet to be started.
type recruit struct {
	host     remote.SSH
	settings map[string]string
	start    starter // nil for one on this host
}

func (g growth) run(ctx context.Context) error {
	list, err := call(ctx, g.model, params.ListNodes, rpc.None{})
	if err != nil {
		return err
	}
	lost, recruits, err := g.plan(list.Nodes)
	if err != nil {
		return err
	}
	if _, err := call(ctx, g.model, params.InviteNode, params.InviteArgs{Remote: len(g.to) > 0, DryRun: true}); err != nil {
		return err
	}
	for _, id := range lost { // first, since a new node may be on the same host
		if err := g.remove(ctx, id); err != nil {
			return err
		}
		g.say("Removed node %s.", id)
	}
	if len(recruits) > 0 {
		if err := g.addAll(ctx, recruits); err != nil {
			return err
		}
	}
	return g.promoteAll(ctx)
}

// plan returns the nodes to remove, among them any whose joining has failed, and those to add.
func (g growth) plan(nodes []params.NodeStatus) (lost []string, recruits []recruit, err error) {
	for _, id := range g.replace {
		if i := slices.IndexFunc(nodes, func(n params.NodeStatus) bool { return n.ID == id }); i < 0 {
			return nil, nil, fmt.Errorf(`there is no node %q to replace; see "plenum nodes"`, id)
		} else if nodes[i].Up && nodes[i].Voter {
			return nil, nil, fmt.Errorf("node %s is up: only one that is down can be replaced", id)
		}
	}
	for _, n := range nodes {
		if slices.Contains(g.replace, n.ID) || !n.Voter && !n.Up {
			lost = append(lost, n.ID)
		}
	}
	size := cmp.Or(g.size, max(3, len(nodes)|1))
	missing := size - len(nodes) + len(lost)
	switch {
	case size != 3 && size != 5:
		return nil, nil, fmt.Errorf("a controller can have 3 or 5 nodes, and not %d", size)
	case missing < 0:
		return nil, nil, fmt.Errorf("the controller has %d nodes, and only lost ones can be removed", len(nodes))
	case len(g.to) > 0 && len(g.to) != missing:
		return nil, nil, fmt.Errorf("--to needs a host for each new node: that is %d, and not %d", missing, len(g.to))
	case len(g.to) == 0 && missing > 0 && g.controller.IsRemote():
		return nil, nil, fmt.Errorf("the controller is on another host, so --to must give a host for each new node, which is %d", missing)
	}
	recruits = make([]recruit, missing)
	for i, target := range g.to {
		if slices.Contains(g.to[:i], target) {
			return nil, nil, fmt.Errorf("--to has %s twice, and a host takes one node", target)
		}
		if recruits[i].host, err = remote.ParseSSH(target); err != nil {
			return nil, nil, err
		}
	}
	return lost, recruits, nil
}

// addAll looks at every host before it adds any node. None has a vote yet, so if one
// fails the controller is as available as it was.
func (g growth) addAll(ctx context.Context, recruits []recruit) error {
	d, err := g.daemon()
	if err != nil {
		return err
	}
	for i := range recruits {
		r := &recruits[i]
		if r.settings = map[string]string{}; len(g.to) == 0 {
			r.settings["api-port"], r.settings["api-address"] = "0", g.localAddress()
		} else if r.start, err = d.remoteStarter(ctx, r.host, r.settings); err != nil {
			return fmt.Errorf("cannot add a node on %s: %w", r.host, err)
		}
	}
	for _, r := range recruits {
		if err := g.add(ctx, d, r); err != nil {
			return err
		}
	}
	if len(g.to) == 0 && !slices.ContainsFunc(g.controller.Nodes(), home.Node.IsRemote) {
		g.warn("all the nodes are on this host: the controller outlives a process, but not the host")
	}
	return nil
}

// daemon prefers a node's own, which has the right version and providers.
func (g growth) daemon() (daemon, error) {
	for _, p := range controllerProcesses(g.model) {
		if own := daemonOf(p.dir); g.binary == "" && p.tunnel == nil && exists(string(own)) {
			return own, nil
		}
	}
	return findDaemon(g.binary)
}

// localAddress is the api-address of the nodes on this host.
func (g growth) localAddress() string {
	return cmp.Or(g.controller.LocalAddress, hostOf(g.controller.Addresses[0]))
}

func (g growth) add(ctx context.Context, d daemon, r recruit) error {
	defer g.progress("adding a node").stop()
	invitation, err := persist(ctx, g.model, params.InviteNode, params.InviteArgs{Remote: r.start != nil})
	if err != nil {
		return fmt.Errorf("cannot add a node: %w", err)
	}
	node := home.Node{ID: invitation.ID, Host: r.host}
	if r.start == nil {
		r.start = d.starter(g.home.NodeDir(g.controller.Name, node.ID))
	} else {
		node.Address = r.settings["api-address"]
	}
	g.controller.LocalAddress, g.controller.Grown = g.localAddress(), append(g.controller.Nodes(), node)
	if err := g.home.RecordNodes(g.controller); err != nil { // so that it can be removed, however far it gets
		return err
	}
	request, err := json.Marshal(params.Bootstrap{Provider: g.controller.Cloud, AdminPassword: g.controller.Password, Settings: r.settings, Join: &invitation})
	if err == nil {
		_, err = r.start(ctx, request)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot add node %s: %w", node.ID, err), g.remove(context.WithoutCancel(ctx), node.ID))
	}
	return nil
}

// remove takes a node out of the controller, and then off its host if that answers.
func (g growth) remove(ctx context.Context, id string) error {
	if _, err := persist(ctx, g.model, params.RemoveNode, rpc.Box[string]{Value: id}); err != nil && !errors.Is(err, rpc.NotFound) {
		return fmt.Errorf("cannot remove node %s: %w", id, err)
	}
	nodes := slices.Clone(g.controller.Nodes())
	i := slices.IndexFunc(nodes, func(n home.Node) bool { return n.ID == id })
	if i < 0 {
		return nil // another client has added it
	}
	err := removeNodes(ctx, g.home, g.controller, nodes[i:i+1])
	if _, elsewhere := errors.AsType[hostError](err); elsewhere && ctx.Err() == nil {
		g.warnOfRemains("node "+id, service.Controller, err)
	} else if err != nil {
		return err
	}
	g.controller.LocalAddress, g.controller.Grown = g.localAddress(), slices.Delete(nodes, i, i+1)
	return g.home.RecordNodes(g.controller)
}

func (g growth) promoteAll(ctx context.Context) error {
	list, err := persist(ctx, g.model, params.ListNodes, rpc.None{})
	if err != nil {
		return err
	}
	for i, n := range list.Nodes {
		if n.Voter {
			continue
		}
		progress := g.progress("copying the controller to node " + n.ID)
		_, err := persist(ctx, g.model, params.PromoteNode, rpc.Box[string]{Value: n.ID})
		if progress.stop(); err != nil {
			return fmt.Errorf("cannot give node %s a vote: %w\nTry again, or add --replace %[1]s", n.ID, err)
		}
		list.Nodes[i].Voter = true
		if err := g.learnAddresses(list.Nodes); err != nil {
			return err
		}
		g.say("Added node %s at %s.", n.ID, n.Addresses[0])
	}
	for _, n := range list.Nodes {
		if !n.Up {
			g.warn(`node %s is down: start it with "plenum start-controller", or add --replace %[1]s`, n.ID)
		}
	}
	g.say("Controller %q has %d nodes.", g.controller.Name, len(list.Nodes))
	return g.learnAddresses(list.Nodes)
}

// persist is call for a method that is safe to repeat while the controller restarts.
func persist[P, R any](ctx context.Context, m *model, method rpc.Method[P, R], args P) (R, error) {
	for deadline := time.Now().Add(growTimeout); ; {
		result, err := call(ctx, m, method, args)
		if !isOutage(err) || time.Now().After(deadline) || sleep(ctx, redialDelay) != nil {
			return result, err
		}
	}
}
