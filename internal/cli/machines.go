package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// maxMachinesAtOnce keeps a typo from starting thousands of instances.
const maxMachinesAtOnce = 1000

func addMachineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-machine [ssh:[USER@]HOST[:PORT]]",
		Short: "Add machines with no units",
		Long: `Add machines with no units. Put units on them with --to.

With ssh:, an existing host is enrolled. You must be root there, or able to use sudo without
a password. The host needs curl or python3, and must be able to reach the controller.`,
		Example: `  plenum add-machine
  plenum add-machine -n 2 --base ubuntu@24.04 --constraints "cores=2 mem=4G"
  plenum add-machine ssh:admin@server2`,
		Args: argCount(0, 1),
	}
	number := cmd.Flags().IntP("num-machines", "n", 1, "how many machines to add")
	key := cmd.Flags().String("private-key", "", "with ssh:, the `path` of a key to log in with")
	publicKey := cmd.Flags().String("public-key", "", "with ssh:, the `path` of a key that may then log in as ubuntu")
	var flags machineFlags
	flags.addTo(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		switch host, enrol := strings.CutPrefix(strings.Join(args, ""), "ssh:"); {
		case enrol && (*number != 1 || flags.base != "" || len(flags.constraints) > 0):
			return errors.New("cannot use -n, --base or --constraints with ssh:, because the host already exists")
		case enrol:
			return enrolHost(ctx, m, host, *key, *publicKey)
		case *key != "":
			return errors.New("--private-key is only for ssh:[USER@]HOST")
		case *publicKey != "":
			return errors.New(`--public-key is only for ssh:[USER@]HOST; for other machines, use "plenum add-ssh-key"`)
		case len(args) > 0 && isContainer(args[0]):
			return fmt.Errorf("cannot add %q: containers inside machines are not supported", args[0])
		case len(args) > 0:
			return fmt.Errorf("the placement %q is not supported", args[0])
		case *number < 1 || *number > maxMachinesAtOnce:
			return fmt.Errorf("-n must be from 1 to %d", maxMachinesAtOnce)
		}
		base, cons, err := flags.read(ctx, m)
		if err != nil {
			return err
		}
		if base.Name != "" && m.Controller.Cloud == hosts.LocalCloud {
			m.Warnf("the local cloud ignores the base: its machines run this host's operating system")
		}
		machines := slices.Repeat([]params.AddMachineArg{{Base: base, Constraints: cons}}, *number)
		added, err := callOnce(ctx, m, params.AddMachines, params.AddMachinesArgs{Machines: machines})
		for _, machine := range added.Machines {
			if machine.Err() != nil {
				return machine.Err() // the others failed the same way
			}
			m.Infof("created machine %s", machine.ID)
		}
		return err
	})
}

func enrolHost(ctx context.Context, m *session, host, privateKey, publicKey string) (err error) {
	var request params.AuthorizeKeysArgs
	if publicKey != "" {
		if request.Keys, err = m.readPublicKeys(publicKey); err != nil {
			return err
		}
	}
	if request.Machine, err = hosts.Enrol(ctx, m.Session, host, privateKey); err != nil {
		return err
	}
	m.Infof("created machine %s", request.Machine)
	if publicKey == "" {
		return nil
	}
	if _, err := client.Call(ctx, m, params.AuthorizeKeys, request); err != nil {
		return fmt.Errorf("cannot authorise %s on machine %s: %w", publicKey, request.Machine, err)
	}
	return nil
}

// isContainer reports whether a placement asks for a container inside a machine.
func isContainer(placement string) bool {
	kind, _, _ := strings.Cut(placement, ":")
	return kind == "lxd" || kind == "kvm" || names.IsContainerMachine(placement)
}

func removeMachineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-machine MACHINE...",
		Short: "Remove machines, with their instances",
		Long: `Start removing machines, with their instances. "plenum wait" returns once they are gone.
To remove a machine that has units, use --force, which skips their remaining hooks.
For an enrolled host, the command waits, and then checks over SSH that the agent is uninstalled.`,
		Example: `  plenum remove-machine 3
  plenum remove-machine 1 2 --force --no-prompt`,
		Args: argCount(1, unlimited),
	}
	flags := addRemovalFlags(cmd)
	keep := cmd.Flags().Bool("keep-instance", false,
		"forget the machine, but leave its instance in the cloud until the model is destroyed")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		tags, err := machineTags(args)
		if err != nil {
			return err
		}
		if *keep {
			if err := requireFeature(ctx, m, params.FeatureKeepInstance, "--keep-instance"); err != nil {
				return err
			}
		}
		// The files come first, since only they still have the host of a machine that an interrupted run removed.
		enrolled, err := m.Home.Hosts(m.ModelUUID)
		if err != nil {
			return err
		}
		current, err := hosts.Enrolled(ctx, m.Session)
		if err != nil {
			return err
		}
		maps.Copy(enrolled, current)
		maps.DeleteFunc(enrolled, func(id string, _ home.Host) bool { return !slices.Contains(args, id) })
		request := params.DestroyMachinesArgs{Tags: tags, Force: *flags.force, DryRun: *flags.dryRun, Keep: *keep}
		err = removeOrPreview(ctx, m, flags, names.MachineTagKind, args, params.DestroyMachines, request)
		if client.IsOutage(err) || *flags.dryRun {
			return err
		}
		return errors.Join(err, hosts.ReleaseRemoved(ctx, m.Session, enrolled))
	})
}

func retryProvisioningCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry-provisioning MACHINE... | --all",
		Short: "Retry starting a failed machine now",
		Long:  "Retry starting a failed machine now. Otherwise the controller retries within two minutes.",
		Example: `  plenum retry-provisioning 3
  plenum retry-provisioning --all`,
	}
	all := cmd.Flags().Bool("all", false, "retry every machine that is in error")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if *all == (len(args) > 0) {
			return errors.New("either name the machines or give --all")
		}
		tags, err := machineTags(args)
		if err != nil {
			return err
		}
		return client.Change(ctx, m, params.RetryProvisioning, params.RetryProvisioningArgs{Tags: tags, All: *all})
	})
}

func machineTags(ids []string) (tags []string, err error) {
	for _, id := range ids {
		if !names.IsValidMachine(id) {
			return nil, fmt.Errorf("invalid machine %q: expected a number such as 0", id)
		}
		tags = append(tags, names.NewMachineTag(id).String())
	}
	return tags, nil
}
