package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

func startControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start-controller [NAME]",
		Short: "Start a controller that is down, and its local machines",
		Long: `Start a controller that is down, as after its host has rebooted, and then the local
machines of all its models. What is running is left alone.`,
		Example: "  plenum start-controller",
		Args:    takes(0, 1),
	}
	timeout := cmd.Flags().Duration("timeout", time.Minute, "how long to wait for the controller to answer")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := findController(strings.Join(args, ""))
		if err != nil {
			return err
		}
		defer m.disconnect()
		m.console = consoleOf(cmd)
		if err := startController(cmd.Context(), m, *timeout); err != nil {
			return fmt.Errorf("cannot start controller %q: %w", m.controller.Name, err)
		}
		m.say("Controller %q is running.", m.controller.Name)
		return startLocalMachines(cmd.Context(), m.console, m.controller)
	}
	return cmd
}

// startController also learns which models the controller has.
func startController(ctx context.Context, m *model, timeout time.Duration) error {
	defer m.progress("starting controller " + m.controller.Name).stop()
	nodes := controllerProcesses(m)
	_, errs := askAll(nodes, func(p agentProcess) (bool, error) {
		if p.tunnel == nil && !exists(p.dir) {
			return false, fmt.Errorf(`%s is not there; start it where it was bootstrapped, or run "plenum restore-backup"`, p.dir)
		}
		return p.startIfDown(ctx)
	})
	if !slices.Contains(errs, nil) {
		return errors.Join(errs...)
	}
	for i, err := range errs {
		if err != nil { // the others may be a majority
			m.warn("cannot start %s: %v", nodes[i].name, err)
		}
	}
	for deadline := time.Now().Add(timeout); ; {
		models, err := listModels(ctx, m)
		if !isOutage(err) {
			m.controller.Models = models
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf(`%w; "plenum engine why controller", or else %s, says why`, err, supervisor.OutputFile(nodes[0].dir))
		}
		if err := sleep(ctx, redialDelay); err != nil {
			return err
		}
	}
}

func (p agentProcess) startIfDown(ctx context.Context) (started bool, err error) {
	switch _, err := p.find(ctx); {
	case !errors.Is(err, introspect.ErrNotRunning):
		return false, err
	case p.tunnel != nil:
		return true, p.tunnel.Agent.Restart(ctx)
	}
	return true, p.start(ctx)
}

// startLocalMachines starts those that are down. Machines of other clouds have an init system for that.
func startLocalMachines(ctx context.Context, out console, c home.Controller) (failures error) {
	for _, name := range natural.Keys(c.Models) {
		machines, err := localMachines(c, c.Models[name])
		failures = errors.Join(failures, err)
		for _, p := range machines {
			if !exists(string(daemonOf(p.dir))) {
				continue // the provisioner is making or removing it
			}
			if started, err := p.startIfDown(ctx); err != nil && exists(p.dir) {
				failures = errors.Join(failures, fmt.Errorf("cannot start %s of model %q: %w", p.name, name, err))
			} else if started && err == nil {
				out.say("Started %s of model %q.", p.name, name)
			}
		}
	}
	return failures
}
