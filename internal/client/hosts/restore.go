package hosts

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/host/enrol"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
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
// It never asks for a machine to be destroyed. If it is interrupted, it can be run again.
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
	name, err := r.chooseName()
	if err != nil {
		return err
	}
	unlock, err := r.home.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	finished, err := settleRestore(ctx, r.home, r.report, name)
	if err != nil {
		return err
	}
	old, err := findWithDisk(r.home, name)
	if errors.Is(err, home.ErrNotFound) {
		old = home.Controller{Name: name}
	} else if err != nil {
		return err
	}
	if finished && !r.Replace && old.UUID == r.manifest.Controller.UUID {
		restored := &client.Session{Home: r.home, Controller: old, Report: r.report}
		defer restored.Disconnect()
		return startNodes(ctx, restored, startTimeout)
	}
	return r.replace(ctx, old)
}

// replace restores the backup in the place of old, which is the backup's own controller, an empty one, or only a name.
func (r restorer) replace(ctx context.Context, old home.Controller) error {
	saved := r.manifest.Controller
	same := old.UUID == saved.UUID
	if old.UUID != "" && len(old.Addresses) > 0 {
		running := &client.Session{Home: r.home, Controller: old, Report: r.report}
		err := findAllNodes(ctx, running, true)
		running.Disconnect()
		if err != nil {
			return err
		}
		old = running.Controller
	}
	s := swap{home: r.home, report: r.report}
	s.New = home.Controller{
		Name: old.Name, Cloud: r.manifest.Cloud, Host: old.Host, CurrentModel: old.CurrentModel,
		LocalDir: cmp.Or(r.manifest.Settings["local-dir"], r.home.LocalDir()), LXDDir: r.manifest.Settings["lxd-dir"],
		User: home.Admin, Password: rand.Text(), UUID: saved.UUID, Addresses: saved.Addresses,
	}
	setModels(&s.New, uuidsByName(saved.Models))
	if same {
		s.Old, s.New.Password = old, cmp.Or(old.Password, s.New.Password) // other clients may have the password too
	}
	if err := r.checkControllerGone(ctx, old, same && r.Replace); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(r.home.DataDir(old.Name)); old.UUID == "" && len(entries) > 0 {
		return fmt.Errorf(`%s is not empty; restore under another name, or run "plenum destroy-controller %s"`,
			r.home.DataDir(old.Name), old.Name)
	}

	progress := r.report.Progress("restoring controller " + old.Name)
	defer progress.Stop()
	request := params.Bootstrap{Backup: r.path, AdminPassword: s.New.Password}
	defer os.RemoveAll(supervisor.Draft(r.home.DataDir(old.Name)))
	start, err := r.prepare(ctx, old, &s.New, &request)
	progress.Stop()
	if err != nil {
		return err
	}
	if !same && old.UUID != "" {
		if err := r.removeIfEmpty(ctx, old); err != nil {
			return err
		}
	}
	if err := s.run(ctx, start, request); err != nil {
		return err
	}
	r.report.Infof("Controller %q is running at %s, as it was at %s.",
		s.New.Name, strings.Join(s.New.Addresses, ", "), r.manifest.Created.Local().Format(time.DateTime))
	if s.New.Password != old.Password {
		r.report.Infof("The user has a new password, which is in %s.", filepath.Join(string(r.home), "accounts.yaml"))
	}
	return nil
}

// chooseName returns the name of the restored controller.
func (r restorer) chooseName() (string, error) {
	known, err := r.knownName()
	switch {
	case err != nil:
		return "", err
	case known != "" && r.Name != "" && r.Name != known:
		return "", fmt.Errorf("the backup is of the controller that this client knows as %q; "+
			"restore it under that name", known)
	}
	current, _ := r.home.Controller("") // there may be none
	return cmp.Or(known, r.Name, current.Name, r.manifest.Cloud), nil
}

// knownName returns the name that the backup's controller has in the records or among the data directories, or "".
func (r restorer) knownName() (string, error) {
	uuid := r.manifest.Controller.UUID
	recorded, err := r.home.ControllerWithUUID(uuid)
	if !errors.Is(err, home.ErrNotFound) {
		return recorded.Name, err
	}
	for _, name := range r.home.NamesOnDisk() {
		if c, err := identifyFromDisk(r.home, home.Controller{Name: name}); err == nil && c.UUID == uuid {
			return name, nil
		}
	}
	return "", nil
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
		if dir := nodeDir(r.home, old, n); old.UUID == saved.UUID && exists(dir) {
			return fmt.Errorf(`the controller still has data in %s; `+
				`start it with "plenum start-controller", or use --replace to discard the data`, dir)
		}
	}
	return nil
}

// prepare does all that it can while the old controller is untouched: it checks the programs and the host, and
// on this host it builds the new controller's files. It sets c's host, and completes the request.
func (r restorer) prepare(
	ctx context.Context, old home.Controller, c *home.Controller, request *params.Bootstrap,
) (starter, error) {
	d, err := findDaemon(r.AgentBinary)
	if err != nil {
		return nil, err
	}
	if _, err := d.run(ctx, nil, "check-backup", r.path); err != nil {
		return nil, err
	}
	switch {
	case c.Cloud != manualCloud && r.To != "":
		return nil, fmt.Errorf("--to is for the manual cloud; a controller on %q runs on this host", c.Cloud)
	case c.Cloud != manualCloud:
		c.Host = remote.SSH{}
		request.Prepared, err = d.prepareRestore(ctx, r.home.DataDir(c.Name), *request)
		return d.localStarter(r.home.DataDir(c.Name)), err
	case r.To != "":
		if c.Host, err = remote.ParseSSH(r.To); err != nil {
			return nil, err
		}
	case !c.IsRemote():
		return nil, errors.New("the controller ran on another host; give --to [USER@]HOST")
	}
	request.Backup = enrol.BackupName
	start, facts, err := d.probeHost(ctx, c.Host, r.path)
	if err != nil || !slices.Contains(facts.Agents, service.Controller) {
		return start, err
	}
	// A host has room for one controller. Only an empty one, which is about to be removed, may be there.
	present, err := remote.ReadConfig(ctx, c.Host, service.Controller)
	if err == nil && (present.ControllerUUID != old.UUID || old.UUID == c.UUID) {
		err = service.Controller.ErrPresent()
	}
	return start, err
}

// prepareRestore builds a backup's controller beside dataDir. It reports false for a plenumd that is too old to
// do that as a step of its own, and builds the controller when it is asked to start it.
func (d daemon) prepareRestore(ctx context.Context, dataDir string, request params.Bootstrap) (bool, error) {
	input, err := json.Marshal(request)
	if err != nil {
		return false, err
	}
	_, err = d.run(ctx, input, "prepare-restore", "--data-dir", dataDir)
	if err != nil && strings.HasPrefix(err.Error(), "unknown command") {
		return false, nil
	}
	return err == nil, err
}

// removeIfEmpty has the controller itself check that it is empty, so that nothing can be added after the check.
// The controller also removes its models, so its nodes can go without a request to destroy machines.
func (r restorer) removeIfEmpty(ctx context.Context, old home.Controller) error {
	s := &client.Session{Home: r.home, Controller: old, Report: r.report}
	defer s.Disconnect()
	if j, _ := r.home.Journal(old.Name); j.Stage != home.Emptied || j.Old.UUID != old.UUID {
		models, err := client.ListModels(ctx, s)
		if err == nil {
			_, err = client.Call(ctx, s, params.DestroyController, params.DestroyControllerArgs{})
		}
		if err != nil {
			return fmt.Errorf("cannot replace controller %q unless it is running and empty: %w; "+
				"restore under a new name", old.Name, err)
		}
		for _, name := range natural.Keys(models) {
			if _, err := AwaitModelRemoval(ctx, s, name, models[name], time.Now().Add(forceTimeout), true); err != nil {
				return fmt.Errorf("cannot remove model %q of the empty controller %q: %w", name, old.Name, err)
			}
		}
		if err := r.home.SaveJournal(old.Name, home.Journal{Stage: home.Emptied, Old: old}); err != nil {
			return err
		}
	}
	if err := removeNodes(ctx, r.home, old, old.Nodes()); err != nil {
		return err
	}
	// The name stays, so that the same command finds it again after an interruption.
	name := home.Controller{Name: old.Name, Cloud: old.Cloud, Host: old.Host}
	if err := r.home.Save(name, false); err != nil {
		return err
	}
	return wrench.Step(ctx, "restore-emptied")
}
