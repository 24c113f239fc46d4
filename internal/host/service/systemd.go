package service

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

const (
	unitDir   = "/etc/systemd/system"
	openFiles = 64000
)

// unitText has KillMode=process so that workloads outlive a restart of the service.
const unitText = `[Unit]
Description=Plenum %[1]s agent
After=network.target
StartLimitIntervalSec=0

[Service]
User=root
ExecStart=%[2]s supervise %[1]s --data-dir %[3]s
StandardOutput=append:%[4]s
Restart=on-failure
RestartSec=1
KillMode=process
TimeoutStopSec=90

[Install]
WantedBy=multi-user.target
`

func (a Agent) unit() string     { return "plenum-" + string(a) + ".service" }
func (a Agent) unitFile() string { return filepath.Join(unitDir, a.unit()) }

// underSystemd reports whether process 1 is systemd, even one that has only begun to boot, as in a new container.
func underSystemd() bool {
	program, _ := os.Readlink("/proc/1/exe")
	return strings.HasPrefix(filepath.Base(program), "systemd")
}

// HasService reports whether systemd runs the agent, and so starts it at every boot.
func (a Agent) HasService() bool {
	_, err := os.Stat(a.unitFile())
	return err == nil && underSystemd()
}

// Start starts the agent's parent, unless it has one: as a service if the host runs
// systemd, and otherwise in the background.
func (a Agent) Start(ctx context.Context) error {
	if !underSystemd() {
		return supervisor.Start(ctx, a.Dir(), string(a))
	}
	if err := files.WriteBytes(a.unitFile(), a.unitText(), 0o644); err != nil {
		return err
	}
	if err := awaitSystemd(ctx); err != nil {
		return err
	}
	return systemctl(ctx, "enable", "--now", a.unit())
}

func (a Agent) unitText() []byte {
	return fmt.Appendf(nil, unitText, a, a.Binary(), a.Dir(), supervisor.OutputFile(a.Dir()))
}

// UpdateService replaces the unit file of version 0.1.0, with which systemd gives up on an agent after five quick
// failures. It keeps a file that the operator has edited.
func (a Agent) UpdateService(ctx context.Context) error {
	released := bytes.Replace(a.unitText(), []byte("StartLimitIntervalSec=0\n"), nil, 1)
	if present, _ := os.ReadFile(a.unitFile()); !bytes.Equal(present, released) || !underSystemd() {
		return nil
	}
	if err := files.WriteBytes(a.unitFile(), a.unitText(), 0o644); err != nil {
		return err
	}
	return systemctl(ctx, "daemon-reload")
}

// RaiseFileLimit lets this process and its hooks open 64,000 files each, as on Juju, or as many as the host allows. The
// unit file could not do this for a host without systemd, or for a service that is running already. A
// higher limit that the operator has set stays.
func RaiseFileLimit(ctx context.Context) error {
	// Go has raised this process's own limit, and shows the limit that the process was given only to a child.
	output, err := exec.CommandContext(ctx, "/bin/sh", "-c", "ulimit -n").Output()
	if err != nil {
		return fmt.Errorf("cannot read the limit on open files: %w", err)
	}
	if given, err := strconv.Atoi(strings.TrimSpace(string(output))); err != nil || given >= openFiles {
		return err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	limit.Cur = min(openFiles, limit.Max)
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

// Reboot asks systemd to reboot the host.
func Reboot(ctx context.Context) error { return systemctl(ctx, "reboot") }

// stopService stops the service, and kills any workloads that an earlier parent left in it.
func (a Agent) stopService(ctx context.Context) error {
	if !a.HasService() {
		return nil
	}
	err := systemctl(ctx, "stop", a.unit())
	_ = systemctl(ctx, "kill", "--signal=SIGKILL", a.unit()) // it fails if there are none
	_ = systemctl(ctx, "reset-failed", a.unit())             // it fails if systemd has forgotten the unit
	return err
}

func (a Agent) deleteService(ctx context.Context) error {
	if !a.HasService() {
		return files.Remove(a.unitFile())
	}
	if err := systemctl(ctx, "disable", "--no-reload", a.unit()); err != nil {
		return err
	}
	if err := files.Remove(a.unitFile()); err != nil {
		return err
	}
	return systemctl(ctx, "daemon-reload")
}

// awaitSystemd waits until systemd takes commands.
func awaitSystemd(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := systemctl(ctx, "show", "--property=Version")
		if err == nil {
			return nil
		}
		if sleep.For(ctx, 20*time.Millisecond) != nil {
			return fmt.Errorf("systemd does not answer: %w", err)
		}
	}
}

func systemctl(ctx context.Context, args ...string) error {
	if output, err := exec.CommandContext(ctx, "systemctl", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return nil
}
