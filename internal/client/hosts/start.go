package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

// StartController starts a controller's nodes that are down, waits until it answers, and then starts
// the local machines of all its models.
func StartController(ctx context.Context, s *client.Session, timeout time.Duration) error {
	if err := endInterrupted(ctx, s); err != nil {
		return err
	}
	for _, p := range controllerProcesses(s) {
		p.warnIfDamaged(s.Report)
	}
	if err := startNodes(ctx, s, timeout); err != nil {
		return fmt.Errorf("cannot start controller %q: %w", s.Controller.Name, err)
	}
	s.Report.Infof("Controller %q is running.", s.Controller.Name)
	return startLocalMachines(ctx, s.Report, s.Controller)
}

// endInterrupted finishes or undoes an interrupted restore, and calls off an interrupted removal.
func endInterrupted(ctx context.Context, s *client.Session) error {
	name := s.Controller.Name
	if j, err := s.Home.Journal(name); err != nil || j.Stage == "" {
		return err
	}
	unlock, err := lockAndSettle(ctx, s.Home, s.Report, name)
	if err != nil {
		return err
	}
	defer unlock()
	if s.Controller, err = s.Home.Controller(name); err != nil {
		return err
	}
	return s.Home.RemoveJournal(name)
}

// startNodes starts the nodes, and sets s.Controller.Models to the models that the controller then lists.
func startNodes(ctx context.Context, s *client.Session, timeout time.Duration) error {
	defer s.Report.Progress("starting controller " + s.Controller.Name).Stop()
	nodes := controllerProcesses(s)
	_, errs := inParallel(nodes, func(p Process) (bool, error) {
		if p.Tunnel == nil && !exists(p.Dir) {
			return false, fmt.Errorf(`%s does not exist; `+
				`start the controller where it was bootstrapped, or run "plenum restore-backup"`, p.Dir)
		}
		return p.startIfDown(ctx)
	})
	if !slices.Contains(errs, nil) {
		return errors.Join(errs...)
	}
	for i, err := range errs {
		if err != nil { // the other nodes may be a majority
			s.Report.Warnf("cannot start %s: %v", nodes[i].Name, err)
		}
	}
	deadline := time.Now().Add(timeout)
	for {
		models, err := client.ListModels(ctx, s)
		if !client.IsOutage(err) {
			s.Controller.Models = models
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf(`%w; to find out why, run "plenum engine why controller" or read %s`,
				err, supervisor.OutputFile(nodes[0].Dir))
		}
		if err := sleep.For(ctx, client.RetryDelay); err != nil {
			return err
		}
	}
}

// startLocalMachines starts the local machines that are down. On other clouds an init system does that.
func startLocalMachines(ctx context.Context, report client.Reporter, c home.Controller) (failures error) {
	for _, name := range natural.Keys(c.Models) {
		machines, err := localMachines(c, c.Models[name])
		failures = errors.Join(failures, err)
		for _, p := range machines {
			if !exists(string(daemonOf(p.Dir))) {
				continue // the provisioner is creating or removing it
			}
			p.warnIfDamaged(report)
			switch started, err := p.startIfDown(ctx); {
			case err != nil && exists(p.Dir):
				failures = errors.Join(failures, fmt.Errorf("cannot start %s of model %q: %w", p.Name, name, err))
			case err == nil && started:
				report.Infof("Started %s of model %q.", p.Name, name)
			}
		}
	}
	return failures
}
