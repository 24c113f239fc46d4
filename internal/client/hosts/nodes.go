package hosts

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// ListNodes returns a controller's nodes, and records their hosts and addresses in the client's files.
func ListNodes(ctx context.Context, controller *client.Session) ([]params.NodeStatus, error) {
	syncErr := SyncNodes(ctx, controller)
	if _, answered := errors.AsType[*rpc.Error](syncErr); syncErr != nil && !answered {
		return nil, syncErr
	}
	list, err := client.Call(ctx, controller, params.ListNodes, rpc.None{})
	if err != nil {
		return nil, err
	}
	if syncErr != nil { // a controller that cannot write still lists its nodes
		controller.Report.Warnf("%v", syncErr)
	}
	return list.Nodes, recordAddresses(controller, list.Nodes)
}

// recordAddresses records the voters' addresses. It keeps a node's loopback address only if the node is on this host.
func recordAddresses(s *client.Session, nodes []params.NodeStatus) error {
	var addresses []string
	for _, n := range nodes {
		isLocal := slices.ContainsFunc(s.Controller.Nodes(), func(known home.Node) bool {
			return known.ID == n.ID && !known.IsRemote()
		})
		for i, address := range n.Addresses {
			if n.Voter && (i == 0 || isLocal) {
				addresses = append(addresses, address)
			}
		}
	}
	// This client may reach a single-node controller at an address of its own, such as a tunnel's.
	if len(nodes) == 1 && len(s.Controller.HANodes) == 0 || slices.Equal(addresses, s.Controller.Addresses) {
		return nil
	}
	s.Controller.Addresses = addresses
	return s.Home.RecordNodes(s.Controller)
}

func nodeAgent(c home.Controller, n home.Node) remote.Agent {
	return remote.Agent{Host: n.Host, Kind: service.Controller, ID: c.UUID}
}

// hasLocalData reports whether any of a controller's nodes has files on this host.
func hasLocalData(h home.Home, c home.Controller) bool {
	return slices.ContainsFunc(c.Nodes(), func(n home.Node) bool {
		return !n.IsRemote() && exists(nodeDir(h, c, n))
	})
}

// remoteError is a failure to remove a node from another host.
type remoteError struct{ error }

func (e remoteError) Unwrap() error { return e.error }

func isRemoteError(err error) bool {
	_, is := errors.AsType[remoteError](err)
	return is
}

// removeNodes stops some of a controller's nodes and deletes their files. It leaves the machines alone.
func removeNodes(ctx context.Context, h home.Home, c home.Controller, nodes []home.Node) error {
	errs := make([]error, len(nodes))
	var removing sync.WaitGroup
	for i, n := range nodes {
		removing.Go(func() {
			switch {
			case !n.IsRemote():
				// Not `plenumd destroy`, with which an older plenumd may destroy the machines too.
				errs[i] = supervisor.Discard(ctx, nodeDir(h, c, n), nil)
			case c.UUID != "": // without a UUID, nothing on the host is known to be this controller
				if err := nodeAgent(c, n).Uninstall(ctx); err != nil {
					errs[i] = remoteError{err}
				}
			}
		})
	}
	removing.Wait()
	return errors.Join(errs...)
}

// removeAllNodes removes every node. A node on this host goes last, and destroys any machines that are left.
func removeAllNodes(ctx context.Context, h home.Home, c home.Controller) error {
	nodes, last := slices.Clone(h.WithLocalNodes(c).Nodes()), -1
	for i, n := range slices.Backward(nodes) {
		dir := nodeDir(h, c, n)
		if n.IsRemote() || !exists(dir) {
			continue
		}
		// Prefer a running node, which knows every model.
		if _, err := introspect.Find(dir); last < 0 || err == nil {
			last = i
		}
	}
	if last < 0 {
		return removeNodes(ctx, h, c, nodes)
	}
	dir := nodeDir(h, c, nodes[last])
	othersErr := removeNodes(ctx, h, c, slices.Delete(nodes, last, last+1))
	if err := wrench.Step(ctx, "before-last-node"); err != nil {
		return err
	}
	if err := destroyLastNode(ctx, dir, c.UUID != ""); err != nil {
		return err
	}
	return othersErr
}

// destroyLastNode removes a node on this host, with all that its controller has in the cloud.
func destroyLastNode(ctx context.Context, dir string, bootstrapped bool) (err error) {
	d := daemonOf(dir) // the node's own binary has its providers
	if !exists(string(d)) {
		if !bootstrapped || !exists(dir) {
			return os.RemoveAll(dir) // nothing has run from here
		}
		if d, err = findDaemon(""); err != nil {
			return err
		}
	}
	if d, err = d.orSpare(); err != nil {
		return err
	}
	_, err = d.run(ctx, nil, "destroy", "--data-dir", dir, "--last-node") // the flag that every version knows
	return asUnreadable(ctx, dir, err)
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}
