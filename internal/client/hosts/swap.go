package hosts

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// swap puts a restored controller in the place of the old one. The old nodes are stopped and set aside, and are
// deleted only once the new controller is whole. Each stage is in a journal, so that the next command can finish
// or undo a swap whose client was killed. The caller holds the controller's lock.
type swap struct {
	home.Journal // Old has no UUID if there are no nodes to replace
	home         home.Home
	report       client.Reporter
}

func (s *swap) enter(ctx context.Context, stage home.Stage) error {
	s.Stage = stage
	if err := s.home.SaveJournal(s.New.Name, s.Journal); err != nil {
		return err
	}
	return wrench.Step(ctx, "restore-"+string(stage))
}

// oldNodes returns the data directories of the old nodes on this host, and the other old nodes.
func (s *swap) oldNodes() (dirs []string, remotes []home.Node) {
	if s.Old.UUID == "" {
		return nil, nil
	}
	for _, n := range s.Old.Nodes() {
		switch {
		case n.Dir != "" && belongsTo(aside(n.Dir), s.Old):
			dirs = append(dirs, n.Dir)
		case !n.IsRemote():
			dirs = append(dirs, nodeDir(s.home, s.Old, n))
		case !s.onNewHost(n):
			remotes = append(remotes, n)
		}
	}
	return dirs, remotes
}

// onNewHost reports whether an old node ran on the new controller's host. The two have the same UUID, so
// uninstalling the old node would uninstall the new one.
func (s *swap) onNewHost(n home.Node) bool {
	if !s.New.IsRemote() {
		return false
	}
	return n.Host.Host == s.New.Host.Host || len(s.New.Addresses) > 0 && n.Address == hostOf(s.New.Addresses[0])
}

func aside(dir string) string { return supervisor.Beside(dir, "replaced") }

// run makes the swap. After a failure or an interruption, the old controller runs again.
func (s *swap) run(ctx context.Context, start starter, request params.Bootstrap) error {
	err := s.setAside(ctx)
	if err == nil {
		err = launch(ctx, &s.New, start, request)
	}
	if err != nil && s.New.IsRemote() && s.Stage == home.Starting { // the host may have finished by itself
		settleErr := s.settle(context.WithoutCancel(ctx))
		if s.Stage == home.Restored {
			return settleErr
		}
		return errors.Join(err, settleErr)
	} else if err != nil {
		return errors.Join(err, s.undo(context.WithoutCancel(ctx)))
	}
	return s.finish(ctx)
}

// setAside stops the old nodes, so that two controllers never run the same models.
func (s *swap) setAside(ctx context.Context) error {
	if err := s.enter(ctx, home.Stopping); err != nil {
		return err
	}
	dirs, remotes := s.oldNodes()
	for _, n := range remotes {
		// A node that is lost, or too old to know how to stop, is dealt with when the nodes are removed.
		_ = nodeAgent(s.Old, n).Stop(ctx)
	}
	for _, dir := range dirs {
		if err := supervisor.Move(ctx, dir, aside(dir), nil); err != nil {
			return err
		}
		if err := wrench.Step(ctx, "restore-set-aside"); err != nil {
			return err
		}
	}
	return s.enter(ctx, home.Starting)
}

// undo removes the new controller, but none of its machines, and starts the old nodes again.
func (s *swap) undo(ctx context.Context) error {
	dataDir := s.home.DataDir(s.New.Name)
	if s.Stage == home.Starting && !s.New.IsRemote() {
		if err := supervisor.Discard(ctx, dataDir, nil); err != nil {
			return err
		}
	}
	if err := s.enter(ctx, home.Stopping); err != nil { // from here on, the data directory is the old one again
		return err
	}
	dirs, remotes := s.oldNodes()
	for _, dir := range dirs {
		if !exists(aside(dir)) {
			continue
		}
		if err := files.Move(aside(dir), dir); err != nil {
			return fmt.Errorf("cannot put the old controller back: %w", err)
		}
	}
	if len(remotes) > 0 || s.Old.UUID != "" && hasLocalData(s.home, s.Old) {
		old := &client.Session{Home: s.home, Controller: s.Old, Report: s.report}
		defer old.Disconnect()
		if err := startNodes(ctx, old, startTimeout); err != nil {
			s.report.Warnf("the old controller has its data back, but does not answer: %v", err)
		}
	}
	return errors.Join(os.RemoveAll(supervisor.Draft(dataDir)), s.home.RemoveJournal(s.New.Name))
}

// finish records the new controller, deletes the old nodes, and starts the local machines.
func (s *swap) finish(ctx context.Context) error {
	if s.Stage != home.Restored {
		if err := s.home.Save(s.New, true); err != nil {
			return err
		}
		if _, err := s.home.ClientKey(); err != nil { // python-libjuju needs it to add a model
			s.report.Warnf("%v", err)
		}
		if err := s.enter(ctx, home.Restored); err != nil {
			return err
		}
	}
	dirs, remotes := s.oldNodes()
	for _, dir := range dirs {
		if err := files.RemoveAll(aside(dir)); err != nil {
			return err
		}
	}
	if err := removeNodes(ctx, s.home, s.Old, remotes); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		warnAgentLeft(s.report, "a node of the old controller", service.Controller, err)
	}
	if err := wrench.Step(ctx, "restore-cleaned"); err != nil {
		return err
	}
	machinesErr := startLocalMachines(ctx, s.report, s.New)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(machinesErr, s.home.RemoveJournal(s.New.Name))
}

// settle ends a swap that was interrupted. It finishes if the new controller is in place, which it is only when
// whole, and otherwise puts the old one back.
func (s *swap) settle(ctx context.Context) error {
	if s.Stage == home.Stopping || s.Stage == home.Starting && s.lacksPrograms() {
		return s.undo(ctx)
	}
	if s.Stage == home.Starting {
		found := s.New
		err := identify(ctx, s.home, &found)
		if errors.Is(err, remote.ErrNotInstalled) || err == nil && found.UUID != s.New.UUID {
			return s.undo(ctx)
		} else if err != nil {
			return err
		}
		s.New = found
	}
	restored := &client.Session{Home: s.home, Controller: s.New, Report: s.report}
	defer restored.Disconnect()
	// The password may have been changed since, and a controller that refuses a login is running.
	if err := startNodes(ctx, restored, startTimeout); err != nil && !errors.Is(err, rpc.Unauthorized) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.report.Warnf("the restored controller does not answer: %v", err)
	}
	return s.finish(ctx)
}

// lacksPrograms reports whether the new controller was never given its programs, and so has never run.
func (s *swap) lacksPrograms() bool {
	dir := s.home.DataDir(s.New.Name)
	return !s.New.IsRemote() && !exists(string(daemonOf(dir))) && !exists(supervisor.OutputFile(dir))
}

// lockAndSettle locks a controller, and ends any restore of it that was interrupted.
func lockAndSettle(ctx context.Context, h home.Home, report client.Reporter, name string) (unlock func(), err error) {
	if unlock, err = h.Lock(ctx, name); err != nil {
		return nil, err
	}
	if _, err := settleRestore(ctx, h, report, name); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// settleRestore ends an interrupted restore, if there is one, and reports whether it has finished it.
// The caller must hold the controller's lock.
func settleRestore(ctx context.Context, h home.Home, report client.Reporter, name string) (finished bool, err error) {
	j, err := h.Journal(name)
	if err != nil || !j.Stage.IsSwap() {
		return false, err
	}
	s := swap{Journal: j, home: h, report: report}
	if err := s.settle(ctx); err != nil {
		return false, fmt.Errorf("cannot end the interrupted restore of %q: %w", name, err)
	}
	if s.Stage == home.Restored {
		report.Infof("Finished the interrupted restore of %q.", name)
	} else {
		report.Infof("Undid the interrupted restore of %q.", name)
	}
	return s.Stage == home.Restored, nil
}
