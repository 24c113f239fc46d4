package hosts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/host/enrol"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// RestoreOptions say how to restore a backup.
type RestoreOptions struct {
	File        string
	Name        string // of the restored controller, if not the default
	AgentBinary string // the plenumd to run, if not the default one
	To          string // [USER@]HOST, for the manual cloud
	Replace     bool   // stop the controller if it runs, and discard its data
}

// Restore starts the controller of a backup at the address that it had, and then its local machines.
func Restore(ctx context.Context, h home.Home, report client.Reporter, opts RestoreOptions) error {
	path, err := filepath.Abs(opts.File)
	if err != nil {
		return err
	}
	archive, err := backup.Open(opts.File)
	if err != nil {
		return err
	}
	archive.Close()
	r := restorer{RestoreOptions: opts, home: h, report: report, path: path, manifest: archive.Manifest}
	if err := r.run(ctx); err != nil {
		return fmt.Errorf("cannot restore %s: %w", opts.File, err)
	}
	return nil
}

type restorer struct {
	RestoreOptions
	home     home.Home
	report   client.Reporter
	path     string // File, made absolute
	manifest backup.Manifest
}

func (r restorer) run(ctx context.Context) error {
	old, err := r.controllerToReplace()
	if err != nil {
		return err
	}
	same := old.UUID == r.manifest.Controller.UUID
	c := home.Controller{
		Name: old.Name, Cloud: r.manifest.Cloud, Host: old.Host, CurrentModel: old.CurrentModel,
		LocalDir: cmp.Or(r.manifest.Settings["local-dir"], r.home.LocalDir()), LXDDir: r.manifest.Settings["lxd-dir"],
	}
	request := params.Bootstrap{Backup: r.path, AdminPassword: rand.Text(), Replace: same && r.Replace}
	if same {
		request.AdminPassword = old.Password // other clients may have it too
	}
	if err := r.checkControllerGone(ctx, old, request.Replace); err != nil {
		return err
	}
	start, err := r.starter(ctx, &c, &request)
	if err != nil {
		return err
	}
	switch {
	case !same && old.UUID != "":
		err = r.destroyIfEmpty(ctx, old)
	case same && len(old.HANodes) > 0:
		err = r.removeOldNodes(ctx, old)
	}
	if err != nil {
		return err
	}

	progress := r.report.Progress("restoring controller " + c.Name)
	err = launch(ctx, &c, start, request)
	progress.Stop()
	if err != nil {
		return err
	}
	if err := r.home.Save(c, true); err != nil {
		return err
	}
	r.report.Infof("Controller %q is running at %s, as it was at %s.",
		c.Name, strings.Join(c.Addresses, ", "), r.manifest.Created.Local().Format(time.DateTime))
	if !same {
		r.report.Infof("The user has a new password, which is in %s.", filepath.Join(string(r.home), "accounts.yaml"))
	}
	return startLocalMachines(ctx, r.report, c)
}

// controllerToReplace returns the record that the restored controller replaces. If there is none, only Name is set.
func (r restorer) controllerToReplace() (home.Controller, error) {
	lost, err := r.home.ControllerWithUUID(r.manifest.Controller.UUID)
	switch {
	case err == nil && r.Name != "" && r.Name != lost.Name:
		return lost,
			fmt.Errorf("the backup is of the controller that this client knows as %q; restore it under that name",
				lost.Name)
	case !errors.Is(err, home.ErrNotFound):
		return lost, err
	}
	if c, err := r.home.Controller(r.Name); err == nil {
		return c, nil
	}
	name := cmp.Or(r.Name, r.manifest.Cloud)
	if c, err := r.home.Controller(name); !errors.Is(err, home.ErrNotFound) {
		return c, err
	}
	return home.Controller{Name: name}, home.CheckName(name)
}

// checkControllerGone fails if the backup's controller runs or could be started: two controllers must not
// run the same models.
func (r restorer) checkControllerGone(ctx context.Context, old home.Controller, replace bool) error {
	if replace && hasLocalData(r.home, old) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, client.DialTimeout)
	defer cancel()
	// This login has no credentials, so a running controller refuses it.
	saved := r.manifest.Controller
	_, err := rpc.Dial(ctx, rpc.Target{Addresses: saved.Addresses, CACert: saved.CACert})
	if _, answered := errors.AsType[*rpc.Error](err); answered {
		return errors.New("the controller is still running; " +
			"to roll it back to the backup, use --replace where it was bootstrapped")
	}
	for _, n := range old.Nodes() {
		if dir := r.home.NodeDir(old.Name, n.ID); old.UUID == saved.UUID && exists(dir) {
			return fmt.Errorf(`the controller still has data in %s; `+
				`start it with "plenum start-controller", or use --replace to discard the data`, dir)
		}
	}
	return nil
}

// starter checks the programs and the host. It sets c's host, and the backup's path on that host in request.
func (r restorer) starter(ctx context.Context, c *home.Controller, request *params.Bootstrap) (starter, error) {
	d, err := findDaemon(r.AgentBinary)
	if err != nil {
		return nil, err
	}
	// Check now: by the time the starter runs, the old controller or its nodes are gone.
	if _, err := d.run(ctx, nil, "check-backup", r.path); err != nil {
		return nil, err
	}
	switch {
	case c.Cloud != manualCloud && r.To != "":
		return nil, fmt.Errorf("--to is for the manual cloud; a controller on %q runs on this host", c.Cloud)
	case c.Cloud != manualCloud:
		c.Host = remote.SSH{}
		return d.localStarter(r.home.DataDir(c.Name)), nil
	case r.To != "":
		if c.Host, err = remote.ParseSSH(r.To); err != nil {
			return nil, err
		}
	case !c.IsRemote():
		return nil, errors.New("the controller ran on another host; give --to [USER@]HOST")
	}
	request.Backup = enrol.BackupName
	start, _, err := d.probeHost(ctx, c.Host, r.path)
	return start, err
}

// destroyIfEmpty has the controller itself check that it is empty, so that nothing can be added after the check.
func (r restorer) destroyIfEmpty(ctx context.Context, old home.Controller) error {
	s := &client.Session{Home: r.home, Controller: old, Report: r.report}
	defer s.Disconnect()
	if _, err := client.Call(ctx, s, params.DestroyController, params.DestroyControllerArgs{}); err != nil {
		return fmt.Errorf("cannot replace controller %q unless it is running and empty: %w; restore under a new name",
			old.Name, err)
	}
	return removeController(ctx, r.home, old)
}

// removeOldNodes removes the lost controller's nodes, so that they can never form a majority again.
func (r restorer) removeOldNodes(ctx context.Context, old home.Controller) error {
	err := removeNodes(ctx, r.home, old, old.Nodes())
	if isRemoteError(err) && ctx.Err() == nil {
		warnAgentLeft(r.report, "a node of the lost controller", service.Controller, err)
		return nil
	}
	return err
}
