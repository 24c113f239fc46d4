package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/host/enrol"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// parseCloud takes the host from manual/[USER@]HOST.
func parseCloud(text string) (cloud string, host remote.SSH, err error) {
	switch cloud, target, _ := strings.Cut(text, "/"); {
	case cloud != manualProvider:
		return text, host, nil
	case target == "":
		return cloud, host, errors.New("the manual cloud needs a host for the controller: manual/[USER@]HOST")
	default:
		host, err = remote.ParseSSH(target)
		return cloud, host, err
	}
}

// remoteStarter looks at a host, and returns how to start a controller there. Unless
// the settings say otherwise, that is reached where SSH reaches the host.
func (d daemon) remoteStarter(ctx context.Context, host remote.SSH, settings map[string]string) (starter, error) {
	hook, err := d.hook()
	if err != nil {
		return nil, err
	}
	facts, err := enrol.Probe(ctx, host)
	if err != nil {
		return nil, err
	}
	settings["api-address"] = cmp.Or(settings["api-address"], facts.Resolved.Host)
	return func(ctx context.Context, request []byte) ([]byte, error) {
		return enrol.Controller(ctx, host, facts.Hardware.Arch, enrol.Programs{Daemon: string(d), Hook: hook}, request)
	}, facts.Refuse(service.Controller, service.Machine)
}

// hook returns the plenum-hook beside the daemon, else that beside this command, else that on PATH.
func (d daemon) hook() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, dir := range []string{filepath.Dir(string(d)), filepath.Dir(self), ""} {
		if path, err := exec.LookPath(filepath.Join(dir, binaries.Hook)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot find plenum-hook beside %s or on PATH", d)
}

// enrolMachine makes a host a machine of the model, or else leaves both as they were.
func enrolMachine(ctx context.Context, m *model, target, key string) error {
	host, err := remote.ParseSSH(target)
	if err == nil && key != "" {
		if _, err = os.Stat(key); err == nil {
			host.Key, err = filepath.Abs(key)
		}
	}
	if err != nil {
		return err
	}
	facts, err := enrol.Probe(ctx, host)
	if err == nil {
		err = checkHost(ctx, m, facts)
	}
	if err != nil {
		return fmt.Errorf("cannot enrol %s: %w", host, err)
	}

	added, err := call(ctx, m, params.AddMachines, params.AddMachinesArgs{Machines: []params.AddMachineArg{{
		InstanceID: manualPrefix + facts.Resolved.String(), Base: params.ParseBase(facts.Base),
		Addresses: []params.Address{{Value: facts.Address}}, Hardware: params.Hardware(facts.Hardware),
	}}})
	if err != nil {
		return err
	}
	machine := added.Machines[0]
	if machine.Err() != nil {
		return machine.Err()
	}
	record := home.Host{SSH: host, Address: facts.Address}
	if err := installMachine(ctx, m, machine.ID, record); err != nil {
		undoing := context.WithoutCancel(ctx)
		doomed := params.DestroyMachinesArgs{Tags: []string{names.NewMachineTag(machine.ID).String()}, Force: true}
		return errors.Join(fmt.Errorf("cannot enrol %s: %w", host, err),
			change(undoing, m, params.DestroyMachines, doomed),
			releaseRemoved(undoing, m, map[string]home.Host{machine.ID: record}))
	}
	m.say("created machine %s", machine.ID)
	return nil
}

// checkHost finds what would keep a host from being enrolled, before anything is changed.
func checkHost(ctx context.Context, m *model, facts enrol.Facts) error {
	if err := facts.Refuse(service.Machine); err != nil {
		return err
	}
	if isLoopbackOnly(m.controller) && facts.Resolved.Host != "localhost" && !net.ParseIP(facts.Resolved.Host).IsLoopback() {
		return errors.New("other hosts cannot reach this controller: that takes one bootstrapped with --config api-address=ADDRESS")
	}
	conn, err := m.connect(ctx)
	if err == nil {
		_, err = binaries.Describe(ctx, conn, binaries.ModelVersion, facts.Hardware.Arch)
	}
	return err
}

func installMachine(ctx context.Context, m *model, id string, host home.Host) error {
	defer m.progress("installing the agent on " + host.SSH.String()).stop()
	if err := m.home.RecordHost(m.uuid, id, host); err != nil {
		return err
	}
	script, err := call(ctx, m, params.ProvisioningScript, params.ProvisioningScriptArgs{Machine: id})
	if err != nil {
		return err
	}
	return enrol.Machine(ctx, host.SSH, script.Script)
}
