// Package service installs an agent on a host as a service, and uninstalls it. A host has at
// most one agent of each kind, in a fixed place.
//
// Both operations may be interrupted at any point. A directory counts as an agent only while it has an agent.conf
// and no RemovalMark. Anything else is a leftover, which the next installation deletes.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/authkeys"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

const (
	// Root holds the agents' data directories.
	Root = "/var/lib/plenum"

	// AptConfig is where a machine agent tells apt of the model's proxy.
	AptConfig = "/etc/apt/apt.conf.d/95plenum-proxy"

	// RemovalMark is the file in a data directory that says that its removal has begun.
	RemovalMark = "removing"
)

// Agent is the host's agent of one kind.
type Agent string

// The agents that a host can have.
const (
	Controller Agent = "controller"
	Machine    Agent = "machine"
)

// In returns the agent whose data directory is dir, if there is one.
func In(dir string) (Agent, bool) {
	a := Agent(filepath.Base(dir))
	return a, (a == Controller || a == Machine) && dir == a.Dir()
}

// Dir returns the agent's data directory.
func (a Agent) Dir() string { return filepath.Join(Root, string(a)) }

// Binary returns the path of the agent's plenumd.
func (a Agent) Binary() string { return supervisor.Binary(a.Dir(), "plenumd") }

// ID distinguishes the agent with the given config from any that is later installed in its place.
// It stays the same when a machine's model moves to another controller.
func ID(config agent.Config) string {
	if config.ModelUUID == "" {
		return config.ControllerUUID
	}
	return MachineID(config.ModelUUID, config.Tag.Id())
}

// MachineID is the ID of a machine's agent.
func MachineID(modelUUID, machine string) string { return modelUUID + ":" + machine }

func (a Agent) has(name string) bool {
	_, err := os.Lstat(filepath.Join(a.Dir(), name))
	return !errors.Is(err, fs.ErrNotExist)
}

// Removing reports whether the agent's removal has begun.
func (a Agent) Removing() bool { return a.has(RemovalMark) }

// Present reports whether the host has the agent.
func (a Agent) Present() bool { return a.has(agent.ConfigFile) && !a.Removing() }

// ErrPresent returns the error for installing the agent a second time.
func (a Agent) ErrPresent() error {
	return fmt.Errorf(`the host is already provisioned: it has a %s agent. `+
		`If the agent is no longer in use, run this on the host: %s`, a, a.UninstallCommand())
}

// UninstallCommand is what an operator runs on the host to remove the agent.
func (a Agent) UninstallCommand() string { return fmt.Sprintf("sudo %s uninstall %s", a.Binary(), a) }

// Install deletes any leftovers, and calls create to fill the data directory and start the
// agent. It fails if the host has the agent already.
func (a Agent) Install(ctx context.Context, create func() error) error {
	if err := files.MkdirAll(Root, 0o755); err != nil {
		return err
	}
	lock := flock.New(Root, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another agent is being installed on the host")
	}
	if a.Present() {
		return a.ErrPresent()
	}
	// A provider may have put this very program there.
	if self, _ := os.Executable(); self != a.Binary() || a.Removing() {
		if err := a.remove(ctx, nil); err != nil {
			return fmt.Errorf("cannot remove the remains of an earlier agent: %w", err)
		}
	}
	return create()
}

// InstallMachine installs a machine agent that has the given agent.conf, or leaves nothing.
func InstallMachine(ctx context.Context, config []byte) error {
	dir := Machine.Dir()
	return Machine.Install(ctx, func() error {
		err := files.MkdirAll(dir, 0o700)
		if err == nil {
			err = supervisor.Install(dir)
		}
		if err == nil {
			err = files.WritePrivate(filepath.Join(dir, agent.ConfigFile), config)
		}
		if err == nil {
			err = checkConfig(dir)
		}
		if err == nil {
			err = Machine.Start(ctx)
		}
		if err != nil {
			return errors.Join(err, Machine.Uninstall(ctx, nil))
		}
		return nil
	})
}

// checkConfig catches a config with which the agent could never start. Such an agent could not report the problem.
func checkConfig(dir string) error {
	a, err := agent.Open(dir)
	if err != nil || a.Config().MetricsAddress == "" {
		return err
	}
	listener, err := net.Listen("tcp", a.Config().MetricsAddress)
	if err != nil {
		return fmt.Errorf("cannot use the model's metrics-address: %w", err)
	}
	return listener.Close()
}

// Uninstall stops the agent and its workloads, calls last if it is set, and deletes the service and the
// files. It continues after a failure where it can, and the error says what is left.
func (a Agent) Uninstall(ctx context.Context, last func() error) error {
	defer removeRoot()
	return a.remove(ctx, last)
}

func (a Agent) remove(ctx context.Context, last func() error) error {
	if err := a.markRemoving(); err != nil {
		return err
	}
	var left error
	err := supervisor.Remove(ctx, a.Dir(), func() error {
		if last != nil {
			if err := last(); err != nil {
				return err
			}
		}
		left = errors.Join(a.stopService(ctx), a.detach(ctx))
		return nil
	})
	return errors.Join(left, err)
}

// UninstallSelf is Uninstall for the agent's own parent, once the agent has ended for good.
func (a Agent) UninstallSelf(ctx context.Context) error {
	defer removeRoot()
	return errors.Join(a.markRemoving(), introspect.Cleanup(a.Dir()), a.detach(ctx), files.RemoveAll(a.Dir()))
}

// markRemoving creates the RemovalMark. Deleting agent.conf is not enough, since a running agent may write it again.
func (a Agent) markRemoving() error {
	if err := files.WritePrivate(filepath.Join(a.Dir(), RemovalMark), nil); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// detach deletes agent.conf, which must go before the mark does, and everything outside the data directory.
func (a Agent) detach(ctx context.Context) error {
	err := files.Remove(filepath.Join(a.Dir(), agent.ConfigFile))
	if a == Machine {
		err = errors.Join(err, files.Remove(AptConfig), RemoveJujuLinks(), ReleaseStorage(), authkeys.Uninstall(ctx))
	}
	return errors.Join(err, a.deleteService(ctx))
}

func removeRoot() { _ = syscall.Rmdir(Root) } // fails unless the directory is empty
