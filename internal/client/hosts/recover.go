package hosts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// startTimeout is how long a controller has to answer, when a command starts it on the way to something else.
const startTimeout = time.Minute

// RecoverOptions say which controller to write the client's files for.
type RecoverOptions struct {
	Name          string
	Host          string // [USER@]HOST[:PORT], for a controller that was installed over SSH
	ResetPassword bool   // set a new password, and restart a node to apply it
}

// Recover writes the client's files for a controller from its data directory. It starts the controller if that is down.
func Recover(ctx context.Context, h home.Home, report client.Reporter, opts RecoverOptions) error {
	unlock, err := lockAndSettle(ctx, h, report, opts.Name)
	if err != nil {
		return err
	}
	defer unlock()
	c, err := findToRecover(ctx, h, opts)
	if err != nil {
		return err
	}
	if other, err := h.ControllerWithUUID(c.UUID); err == nil && other.Name != c.Name {
		c.Password = cmp.Or(c.Password, other.Password)
	}
	s := &client.Session{Home: h, Controller: c, Report: report}
	defer s.Disconnect()
	if opts.ResetPassword {
		err = resetPassword(ctx, s)
	} else {
		err = startNodes(ctx, s, startTimeout)
	}
	if errors.Is(err, rpc.Unauthorized) && !opts.ResetPassword {
		return errors.New("accounts.yaml does not have the user's password; add --reset-password to set a new one")
	} else if err != nil {
		return err
	}
	setModels(&s.Controller, s.Controller.Models)
	if err := readCloud(ctx, s); err != nil {
		return err
	}
	if err := h.Save(s.Controller, false); err != nil {
		return err
	}
	if _, err := h.ClientKey(); err != nil { // python-libjuju needs it to add a model
		return err
	}
	_, err = ListNodes(ctx, s)
	return err
}

// findToRecover returns what the data directory and the remaining files say of a controller.
func findToRecover(ctx context.Context, h home.Home, opts RecoverOptions) (home.Controller, error) {
	c, err := h.Unlisted(opts.Name)
	if err != nil {
		return c, err
	}
	recorded := c.UUID
	if opts.Host != "" {
		if c.Host, err = remote.ParseSSH(opts.Host); err != nil {
			return c, err
		}
	}
	switch {
	case opts.Host == "" && len(h.NodesOnDisk(c.Name)) > 0:
		c, err = identifyFromDisk(h, c)
	case c.IsRemote():
		err = identify(ctx, h, &c)
	default:
		err = fmt.Errorf("%s does not exist; for a controller on another host, give --host", h.DataDir(c.Name))
	}
	if err == nil && recorded != "" && recorded != c.UUID {
		err = errOtherController(c.Name)
	}
	return c, err
}

func errOtherController(name string) error {
	return fmt.Errorf("controllers.yaml gives the name %q to another controller than the one in the data directory; "+
		"rename or remove that entry first", name)
}

// readCloud asks the controller for its cloud, and for the directories that it was bootstrapped with.
func readCloud(ctx context.Context, s *client.Session) error {
	c := &s.Controller
	own := s.ControllerSession()
	defer own.Disconnect()
	own.ModelName, own.ModelUUID = "controller", c.Models["controller"]
	if own.ModelUUID == "" {
		return fmt.Errorf(`the controller is being destroyed; finish with "plenum destroy-controller %s"`, c.Name)
	}
	config, err := client.Call(ctx, own, params.ModelGet, rpc.None{})
	setting := func(key string) string {
		text, _ := config.Config[key].Value.(string)
		return text
	}
	c.Cloud, c.LocalDir, c.LXDDir = setting("type"), cmp.Or(setting("local-dir"), s.Home.LocalDir()), setting("lxd-dir")
	return err
}

// resetPassword leaves a new password in a node's data directory, where the node finds it when it starts.
func resetPassword(ctx context.Context, s *client.Session) error {
	s.Controller.Password = rand.Text()
	nodes := controllerProcesses(s)
	node := nodes[max(0, slices.IndexFunc(nodes, func(p Process) bool { return p.Tunnel == nil && exists(p.Dir) }))]
	path := filepath.Join(node.Dir, params.NewPasswordFile)
	var err error
	if node.Tunnel == nil {
		defer files.Remove(path) //nolint:errcheck // it is gone, unless the node is too old to read it
		if err = files.WritePrivate(path, []byte(s.Controller.Password)); err == nil {
			err = supervisor.Stop(ctx, node.Dir)
		}
	} else {
		const write = `umask 077; cat >"$0.new"; mv "$0.new" "$0"`
		_, err = remote.Run(ctx, node.Tunnel.Agent.Host, strings.NewReader(s.Controller.Password),
			"sh", "-ec", write, path)
		if err == nil {
			err = node.Tunnel.Agent.Restart(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot give %s a new password: %w", node.Name, err)
	}

	// Another node may answer before this one has applied the password.
	for deadline := time.Now().Add(startTimeout); ; {
		err := startNodes(ctx, s, startTimeout)
		if !errors.Is(err, rpc.Unauthorized) {
			return err
		}
		if len(nodes) == 1 || time.Now().After(deadline) {
			return errors.New("the controller did not take the new password, perhaps because its plenumd is too old; " +
				`to get a new password, restore a backup with "plenum restore-backup --replace"`)
		}
		if err := sleep.For(ctx, time.Second); err != nil {
			return err
		}
	}
}

// findWithDisk returns the named controller with every node that has a data directory here. If the record is lost,
// the controller is described by those directories.
func findWithDisk(h home.Home, name string) (home.Controller, error) {
	c, err := h.Controller(name)
	onDisk := len(h.NodesOnDisk(cmp.Or(c.Name, name))) > 0
	if errors.Is(err, home.ErrNotFound) && onDisk {
		c, err = h.Unlisted(name)
	}
	switch {
	case err != nil || !onDisk || c.IsReserved():
		return c, err
	case c.UUID == "":
		if found, err := identifyFromDisk(h, c); err == nil {
			return found, nil
		}
	}
	return withNodesOnDisk(h, c)
}

// withNodesOnDisk adds the nodes that the record lacks, since another client may have rewritten it.
// It fails if a directory belongs to another controller.
func withNodesOnDisk(h home.Home, c home.Controller) (home.Controller, error) {
	for _, id := range h.NodesOnDisk(c.Name) {
		if a, err := agent.Open(h.NodeDir(c.Name, id)); err == nil && a.Config().ControllerUUID != c.UUID {
			return c, errOtherController(c.Name)
		}
		if !slices.ContainsFunc(c.Nodes(), func(n home.Node) bool { return n.ID == id }) {
			c.HANodes = append(slices.Clone(c.Nodes()), home.Node{ID: id})
		}
	}
	return c, nil
}

// identifyFromDisk fills in a controller from the agent.conf of each of its nodes on this host.
func identifyFromDisk(h home.Home, c home.Controller) (home.Controller, error) {
	c.UUID, c.Addresses, c.Host, c.User = "", nil, remote.SSH{}, home.Admin
	c.LocalDir = cmp.Or(c.LocalDir, h.LocalDir())
	var failures error
	for _, id := range h.NodesOnDisk(c.Name) {
		a, err := agent.Open(h.NodeDir(c.Name, id))
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		c.UUID, c.CACert = a.Config().ControllerUUID, a.Config().CACert
		for _, address := range a.Config().APIAddresses {
			if !slices.Contains(c.Addresses, address) {
				c.Addresses = append(c.Addresses, address)
			}
		}
	}
	if c.UUID == "" {
		return c, failures
	}
	if !exists(h.DataDir(c.Name)) && len(c.HANodes) == 0 { // the first node has been replaced
		c.HANodes = []home.Node{{ID: h.NodesOnDisk(c.Name)[0]}}
	}
	return withNodesOnDisk(h, c)
}

// identify fills in a controller from the agent.conf of its first node, here or on its host.
func identify(ctx context.Context, h home.Home, c *home.Controller) error {
	var config agent.Config
	if c.IsRemote() {
		var err error
		if config, err = remote.ReadConfig(ctx, c.Host, service.Controller); err != nil {
			return err
		}
	} else {
		if !exists(filepath.Join(h.DataDir(c.Name), agent.ConfigFile)) {
			return remote.ErrNotInstalled
		}
		a, err := agent.Open(h.DataDir(c.Name))
		if err != nil {
			return err
		}
		config = a.Config()
	}
	setIdentity(c, config.ControllerUUID, config.APIAddresses, config.CACert)
	c.User = home.Admin
	return nil
}

// identifyOwn is identify for a controller that this client may have installed before it was interrupted. The proof
// is that the controller takes the recorded password. Any other controller counts as [remote.ErrNotInstalled].
func identifyOwn(ctx context.Context, h home.Home, report client.Reporter, c *home.Controller) error {
	found := *c
	if err := identify(ctx, h, &found); err != nil {
		return err
	}
	s := &client.Session{Home: h, Controller: found, Report: report}
	defer s.Disconnect()
	err := startNodes(ctx, s, startTimeout)
	if errors.Is(err, rpc.Unauthorized) {
		return remote.ErrNotInstalled
	} else if err == nil {
		*c = found
	}
	return err
}
