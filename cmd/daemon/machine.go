package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/juju/worker/v3/dependency"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/jujuexec"
	"github.com/plenum-agents/plenum/internal/host/authkeys"
	"github.com/plenum-agents/plenum/internal/host/jujufiles"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/manifolds/machine"
)

// shutdownTimeout is how long the agent waits to be ended by a reboot, before it starts again and asks anew.
const shutdownTimeout = 10 * time.Minute

func (o Options) runMachine(cmd *cobra.Command, dir string) error {
	ctx := cmd.Context()
	a, err := open(dir, names.MachineTagKind)
	if err != nil {
		return err
	}
	cfg := machine.ManifoldsConfig{
		Agent: a, UpgradeSteps: o.UpgradeSteps, UnitManifolds: o.Unit, Extensions: o.extensions(),
	}
	if cfg.HookBinary, err = supervisor.FindHook(); err != nil {
		return err
	}
	if err := addJujuExecToPath(dir); err != nil {
		return err
	}
	installed := dir == service.Machine.Dir()
	if installed {
		syscall.Umask(0o022) // as under systemd, so that a workload that drops root can read its charm
		cfg.AptConfig, cfg.SSHHost = service.AptConfig, authkeys.Host{}
		// Only a provider's guest is Plenum's to reboot, and only a service comes back afterwards.
		cfg.CanReboot = a.Config().ControllerHost != "" && service.Machine.HasService()
	}

	err = run(ctx, a, a.Config().Tag.String(), func(env agent.Env) dependency.Manifolds {
		cfg.Env, cfg.LogSource = env, logSource(env)
		cfg.UnitsChanged = prepareHost(ctx, a, installed, env.Logging.GetLogger("plenum.host"))
		return o.Machine(cfg)
	})
	switch {
	case errors.Is(err, agent.ErrTerminate) && installed:
		// The parent, which uninstalls the agent, may be of a version that knows only the data directory.
		return errors.Join(err, service.RemoveJujuLinks(), service.ReleaseStorage(), authkeys.Uninstall(ctx))
	case errors.Is(err, agent.ErrReboot) && cfg.CanReboot:
		return reboot(ctx)
	}
	return err
}

// addJujuExecToPath puts juju-exec on the PATH that hooks and commands inherit.
func addJujuExecToPath(machineDir string) error {
	return os.Setenv("PATH", jujufiles.Programs(machineDir)+":"+hook.HostPath())
}

// prepareHost sets up what charms expect of a machine, and returns a function that brings it up to date. A failure is
// only logged, since most charms can do without these things.
func prepareHost(ctx context.Context, a *agent.Agent, installed bool, logger loggo.Logger) (update func()) {
	if installed {
		if err := errors.Join(service.RaiseFileLimit(ctx), service.Machine.UpdateService(ctx)); err != nil {
			logger.Warningf("cannot update the agent's limits: %v", err)
		}
	}
	var mu sync.Mutex
	update = func() {
		mu.Lock()
		defer mu.Unlock()
		self, err := os.Executable()
		if err == nil {
			err = jujufiles.WritePrograms(a.Dir(), self)
		}
		if err == nil && installed {
			err = service.UpdateJujuLinks(ctx, a.Config().Tag)
		}
		if err != nil {
			logger.Warningf("cannot provide all of Juju's files: %v", err)
		}
	}
	update()
	return update
}

// reboot reboots the machine. It returns only on failure, so that the parent starts no agent during the shutdown.
func reboot(ctx context.Context) error {
	if err := wrench.At(ctx, "reboot"); err != nil {
		return err
	}
	if err := service.Reboot(ctx); err != nil {
		return fmt.Errorf("cannot reboot the machine: %w", err)
	}
	if err := sleep.For(ctx, shutdownTimeout); err != nil {
		return err
	}
	return fmt.Errorf("the machine has not rebooted after %v", shutdownTimeout)
}

// jujuExecCommand is what a machine's juju-exec script runs.
func jujuExecCommand() *cobra.Command {
	cmd := dataDirCommand("juju-exec", "Be a machine's juju-exec", func(cmd *cobra.Command, dir string) error {
		client := jujuexec.Client{MachineDir: dir, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
		os.Exit(client.Main(cmd.Context(), cmd.Flags().Args()))
		return nil
	})
	cmd.Args, cmd.Hidden = cobra.ArbitraryArgs, true
	return cmd
}
