package hosts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/host/enrol"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	// manualPrefix begins the instance ID of an enrolled machine. The host follows it.
	manualPrefix = "manual:"

	// optionalCallTimeout limits a call to the controller that the operation can do without.
	optionalCallTimeout = 3 * time.Second
)

// Enrol makes [USER@]HOST[:PORT] a machine of the model, and returns the machine's ID. The key is the path of
// a private key, or "". A failure leaves the host and the model as they were.
// If it is interrupted, it can be run again.
func Enrol(ctx context.Context, s *client.Session, target, key string) (string, error) {
	host, err := remote.ParseSSH(target)
	if err != nil {
		return "", err
	}
	if key != "" {
		if _, err := os.Stat(key); err != nil {
			return "", err
		}
		if host.Key, err = filepath.Abs(key); err != nil {
			return "", err
		}
	}
	facts, err := enrol.Probe(ctx, host)
	if err != nil {
		return "", fmt.Errorf("cannot enrol %s: %w", host, err)
	}
	record := home.Host{SSH: host, Address: facts.Address}
	machine, err := findEnrolled(ctx, s, facts)
	if err != nil {
		return "", err
	}
	if s.Resumed() && machine.ID != "" && facts.CheckAbsent(service.Machine) != nil {
		return machine.ID, finishEnrolment(ctx, s, machine.ID, record)
	}
	if err := checkHost(ctx, s, facts); err != nil {
		return "", fmt.Errorf("cannot enrol %s: %w", host, err)
	}

	id := machine.ID
	if machine.AgentStatus.Status != "pending" { // or else an interrupted enrolment has added the machine
		if id, err = addEnrolled(ctx, s, facts); err != nil {
			return "", err
		}
	}
	if err := installMachine(ctx, s, id, record); err != nil {
		undoCtx := context.WithoutCancel(ctx)
		args := params.DestroyMachinesArgs{Tags: []string{names.NewMachineTag(id).String()}, Force: true}
		destroyErr := client.Change(undoCtx, s, params.OutcomesOnly(params.DestroyMachines), args)
		releaseErr := ReleaseRemoved(undoCtx, s, map[string]home.Host{id: record})
		return "", errors.Join(fmt.Errorf("cannot enrol %s: %w", host, err), destroyErr, releaseErr)
	}
	return id, nil
}

// findEnrolled returns the model's machine for a host, or the zero value. It ignores one that is being removed.
func findEnrolled(ctx context.Context, s *client.Session, facts enrol.Facts) (params.MachineStatus, error) {
	status, err := client.Call(ctx, s, params.GetFullStatus, rpc.None{})
	for _, machine := range status.Machines {
		if machine.InstanceID == manualPrefix+facts.Resolved.String() && machine.AgentStatus.Life == "" {
			return machine, err
		}
	}
	return params.MachineStatus{}, err
}

func addEnrolled(ctx context.Context, s *client.Session, facts enrol.Facts) (string, error) {
	added, err := client.Call(ctx, s, params.AddMachines, params.AddMachinesArgs{Machines: []params.AddMachineArg{{
		InstanceID: manualPrefix + facts.Resolved.String(), Base: params.ParseBase(facts.Base),
		Addresses: []params.Address{{Value: facts.Address}}, Hardware: params.Hardware(facts.Hardware),
	}}})
	if err != nil {
		return "", err
	}
	return added.Machines[0].ID, added.Machines[0].Err()
}

// finishEnrolment checks that the agent on a host is the machine's own, and that it runs.
func finishEnrolment(ctx context.Context, s *client.Session, id string, host home.Host) error {
	_, err := remoteProcess("machine-"+id, host.Address, machineAgent(host.SSH, s.ModelUUID, id)).startIfDown(ctx)
	if errors.Is(err, remote.ErrNotInstalled) {
		err = service.Machine.ErrPresent()
	}
	if err != nil {
		return fmt.Errorf("cannot enrol %s: %w", host.SSH, err)
	}
	return s.Home.RecordHost(s.ModelUUID, id, host)
}

// checkHost checks that a host can be enrolled, before anything is changed.
func checkHost(ctx context.Context, s *client.Session, facts enrol.Facts) error {
	if err := facts.CheckAbsent(service.Machine); err != nil {
		return err
	}
	isThisHost := facts.Resolved.Host == "localhost" || net.ParseIP(facts.Resolved.Host).IsLoopback()
	if isLoopbackOnly(s.Controller) && !isThisHost {
		return errors.New("other hosts cannot reach this controller: " +
			"bootstrap a controller with --config api-address=ADDRESS")
	}
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	_, err = binaries.Describe(ctx, conn, binaries.ModelVersion, facts.Hardware.Arch)
	return err
}

// isLoopbackOnly reports whether a controller has no address for other hosts.
func isLoopbackOnly(c home.Controller) bool {
	return !slices.ContainsFunc(c.Addresses, func(address string) bool {
		return !net.ParseIP(hostOf(address)).IsLoopback()
	})
}

func installMachine(ctx context.Context, s *client.Session, id string, host home.Host) error {
	defer s.Report.Progress("installing the agent on " + host.SSH.String()).Stop()
	if err := s.Home.RecordHost(s.ModelUUID, id, host); err != nil {
		return err
	}
	script, err := client.Call(ctx, s, params.ProvisioningScript, params.ProvisioningScriptArgs{Machine: id})
	if err != nil {
		return err
	}
	if err := enrol.Machine(ctx, host.SSH, script.Script); err != nil {
		return err
	}
	return wrench.Step(ctx, "after-install")
}

// Enrolled returns the model's enrolled hosts from the client's files, by machine ID. If the controller answers,
// it adds the hosts that other clients have enrolled, and leaves out those that they have removed.
func Enrolled(ctx context.Context, s *client.Session) (map[string]home.Host, error) {
	hosts, err := s.Home.Hosts(s.ModelUUID)
	if err != nil || isLoopbackOnly(s.Controller) {
		return hosts, err
	}
	ctx, cancel := context.WithTimeout(ctx, optionalCallTimeout)
	defer cancel()
	status, err := client.Call(ctx, s, params.GetFullStatus, rpc.None{})
	if err != nil {
		return hosts, nil
	}
	maps.DeleteFunc(hosts, func(id string, _ home.Host) bool { return status.Machines[id].ID == "" })
	for id, machine := range status.Machines {
		name, enrolled := strings.CutPrefix(machine.InstanceID, manualPrefix)
		ssh, err := remote.ParseSSH(name)
		if _, known := hosts[id]; enrolled && !known && err == nil {
			hosts[id] = home.Host{SSH: ssh, Address: machine.DNSName}
			if err := s.Home.RecordHost(s.ModelUUID, id, hosts[id]); err != nil {
				return nil, err
			}
		}
	}
	return hosts, nil
}
