package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/host/enrol"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func restoreBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore-backup FILE [NAME]",
		Short: "Bring a controller back from a backup",
		Long: `Bring a controller back from a backup, at the address it had. Its agents then reconnect.

Every model returns to the time of the backup: machines and units that were added since
are removed, with their data. A damaged file is refused before anything changes.

NAME is a new name, that of the lost controller, or that of an empty controller, whose place
it takes. The default is this client's name for the lost one, or else the current controller.`,
		Example: `  plenum restore-backup prod.zip
  plenum restore-backup prod.zip prod --to admin@server1
  plenum restore-backup prod.zip --replace`,
		Args: takes(1, 2),
	}
	var r restoration
	cmd.Flags().StringVar(&r.binary, "agent-binary", "", "`path` of the plenumd to run; the default is beside this command, or else on PATH")
	cmd.Flags().StringVar(&r.to, "to", "", "for the manual cloud, the `[USER@]HOST` to install it on, if not where NAME was")
	cmd.Flags().BoolVar(&r.replace, "replace", false, "stop the controller if it runs, and discard the data that it still has")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if r.console = consoleOf(cmd); len(args) > 1 {
			r.name = args[1]
		}
		if r.home, err = home.Find(); err != nil {
			return err
		}
		if r.file, err = filepath.Abs(args[0]); err != nil {
			return err
		}
		archive, err := backup.Open(args[0])
		if err != nil {
			return err
		}
		archive.Close()
		r.of = archive.Manifest
		if err := r.run(cmd.Context()); err != nil {
			return fmt.Errorf("cannot restore %s: %w", args[0], err)
		}
		return nil
	}
	return cmd
}

type restoration struct {
	console
	home                   home.Home
	file, name, binary, to string
	replace                bool
	of                     backup.Manifest
}

func (r restoration) run(ctx context.Context) error {
	old, err := r.place()
	if err != nil {
		return err
	}
	same := old.UUID == r.of.Controller.UUID
	c := home.Controller{
		Name: old.Name, Cloud: r.of.Cloud, Host: old.Host, CurrentModel: old.CurrentModel,
		LocalDir: cmp.Or(r.of.Settings["local-dir"], r.home.LocalDir()), LXDDir: r.of.Settings["lxd-dir"],
	}
	request := params.Bootstrap{Backup: r.file, AdminPassword: rand.Text(), Replace: same && r.replace}
	if same {
		request.AdminPassword = old.Password // which other clients may have too
	}
	if err := r.checkLost(ctx, old, request.Replace); err != nil {
		return err
	}
	start, err := r.starter(ctx, &c, &request)
	if err != nil {
		return err
	}
	if !same && old.UUID != "" {
		if err := r.destroyEmpty(ctx, old); err != nil {
			return err
		}
	}

	if same && len(old.Grown) > 0 {
		if err := r.removeNodes(ctx, old); err != nil {
			return err
		}
	}

	progress := r.progress("restoring controller " + c.Name)
	err = launch(ctx, &c, start, request)
	progress.stop()
	if err == nil {
		err = r.home.Save(c, true)
	}
	if err != nil {
		return err
	}
	r.say("Controller %q is running at %s, as it was at %s.", c.Name, strings.Join(c.Addresses, ", "), r.of.Created.Local().Format(time.DateTime))
	if !same {
		r.say("The user has a new password, which is in %s.", filepath.Join(string(r.home), "accounts.yaml"))
	}
	return startLocalMachines(ctx, r.console, c)
}

// place returns the controller whose place the restored one takes, or else only a name.
func (r restoration) place() (home.Controller, error) {
	lost, err := r.home.ControllerWithUUID(r.of.Controller.UUID)
	switch {
	case err == nil && r.name != "" && r.name != lost.Name:
		return lost, fmt.Errorf("it is of the controller that this client knows as %q, so it must have that name", lost.Name)
	case !errors.Is(err, home.ErrNotFound):
		return lost, err
	}
	if c, err := r.home.Controller(r.name); err == nil {
		return c, nil
	}
	name := cmp.Or(r.name, r.of.Cloud)
	if c, err := r.home.Controller(name); !errors.Is(err, home.ErrNotFound) {
		return c, err
	}
	return home.Controller{Name: name}, home.CheckName(name)
}

// checkLost keeps two controllers from running the same models.
func (r restoration) checkLost(ctx context.Context, old home.Controller, replace bool) error {
	if replace && isHere(r.home, old) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// With no credentials, a refusal is the sign of life.
	_, err := rpc.Dial(ctx, rpc.Target{Addresses: r.of.Controller.Addresses, CACert: r.of.Controller.CACert})
	if _, answered := errors.AsType[*rpc.Error](err); answered {
		return errors.New("its controller is still running; to take that back to the backup, give --replace where it was bootstrapped")
	}
	for _, n := range old.Nodes() {
		if dir := r.home.NodeDir(old.Name, n.ID); old.UUID == r.of.Controller.UUID && exists(dir) {
			return fmt.Errorf(`its controller still has data in %s; start it with "plenum start-controller", or give --replace to discard that`, dir)
		}
	}
	return nil
}

// starter finds and checks the programs and the host.
func (r restoration) starter(ctx context.Context, c *home.Controller, request *params.Bootstrap) (starter, error) {
	d, err := findDaemon(r.binary)
	if err == nil { // now, since the starter runs only once other controllers and nodes are gone
		_, err = d.run(ctx, nil, "check-backup", r.file)
	}
	switch {
	case err != nil:
		return nil, err
	case c.Cloud != manualProvider && r.to != "":
		return nil, fmt.Errorf("--to is for the manual cloud; a controller on %q runs on this host", c.Cloud)
	case c.Cloud != manualProvider:
		c.Host = remote.SSH{}
		return d.starter(r.home.DataDir(c.Name)), nil
	case r.to != "":
		c.Host, err = remote.ParseSSH(r.to)
	case !c.IsRemote():
		err = errors.New("its controller ran on another host; give --to [USER@]HOST")
	}
	if err != nil {
		return nil, err
	}
	hook, err := d.hook()
	if err != nil {
		return nil, err
	}
	facts, err := enrol.Probe(ctx, c.Host)
	request.Backup = enrol.BackupName
	return func(ctx context.Context, request []byte) ([]byte, error) {
		return enrol.Controller(ctx, c.Host, facts.Hardware.Arch, enrol.Programs{Daemon: string(d), Hook: hook, Backup: r.file}, request)
	}, err
}

// destroyEmpty leaves it to the controller to say that it is empty, so that nothing can be added meanwhile.
func (r restoration) destroyEmpty(ctx context.Context, old home.Controller) error {
	m := &model{console: r.console, home: r.home, controller: old}
	defer m.disconnect()
	if _, err := call(ctx, m, params.DestroyController, params.DestroyControllerArgs{}); err != nil {
		return fmt.Errorf("it can take the place of %q only if that is running and empty, so give it a new name: %w", old.Name, err)
	}
	return removeController(ctx, r.home, old)
}

// removeNodes keeps those of the lost controller from ever finding a majority again.
func (r restoration) removeNodes(ctx context.Context, old home.Controller) error {
	err := removeNodes(ctx, r.home, old, old.Nodes())
	if _, elsewhere := errors.AsType[hostError](err); elsewhere && ctx.Err() == nil {
		r.warnOfRemains("a node of the lost controller", service.Controller, err)
		return nil
	}
	return err
}
