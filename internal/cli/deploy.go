package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy CHARM [NAME]",
		Short: "Deploy a charm as a new application, or a bundle",
		Long: `Deploy a charm as a new application, named after the charm unless NAME is given.

CHARM is a name on the model's hub, or the path of a charm directory, a charmcraft project
or a .charm file. A name that is also a charm in this directory means that charm, unless it
starts with ch: or has a --channel. --revision needs --channel, which later refreshes follow.

Each unit gets a new machine, unless --to names one. A subordinate has no units until it is
integrated.

CHARM may also be a bundle: a name, a YAML file, or a directory with a bundle.yaml. The whole
bundle is checked first. Then only what the model lacks is added, so deploying again changes nothing.`,
		Example: `  plenum deploy ./web
  plenum deploy postgresql --channel 14/stable --base ubuntu@22.04
  plenum deploy ./db_amd64.charm main-db -n 3 --config port=5433
  plenum deploy ./cache --to 0 --storage data=2 --resource seed=./seed.db
  plenum deploy ./bundle.yaml --overlay ./staging.yaml --trust --dry-run`,
		Args: argCount(1, 2),
	}
	var units unitFlags
	units.addTo(cmd)
	var machines machineFlags
	machines.addTo(cmd)
	var release releaseFlags
	release.addTo(cmd)
	force := cmd.Flags().Bool("force", false,
		"accept a charm from the hub that was built for another base, or an lxd-profile.yaml with forbidden keys")
	trust := cmd.Flags().Bool("trust", false, `trust the application; see "plenum trust --help"`)
	config, storage, resources := configFlag(cmd), storageFlag(cmd), resourceFlag(cmd)
	var forBundle bundleFlags
	forBundle.addTo(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		placement, err := units.placement()
		if err != nil {
			return err
		}
		app := params.DeployArg{Units: units.count, Placement: placement, Force: *force}
		if app.Origin.Base, app.Constraints, err = machines.read(ctx, m); err != nil {
			return err
		}
		chosen, bundleFile, err := release.chooseForDeploy(ctx, m, cmd, args, app)
		if err != nil {
			return err
		} else if bundleFile.Name != "" {
			return forBundle.deploy(ctx, m, bundleFile, *trust, *force)
		}
		defer chosen.close()

		app.Name = chosen.Meta.Name
		if chosen.isFromHub() {
			app.Origin = chosen.hub.Origin
		}
		if len(args) > 1 {
			app.Name = args[1]
		}
		if err := checkApplicationName(app.Name); err != nil {
			return err
		}
		if chosen.Meta.Subordinate {
			if len(placement) > 0 || (cmd.Flags().Changed("num-units") && units.count > 0) {
				return errors.New("cannot use -n or --to with a subordinate charm: " +
					"it gets one unit for each unit of its principal")
			}
			app.Units = 0
		}
		if app.Config, err = chosen.options(m.console, app.Name, *config); err != nil {
			return err
		}
		if *trust {
			app.Config = withTrust(app.Config)
		}
		if app.Storage, err = readStorage(m.console, chosen.Meta, *storage); err != nil {
			return err
		}
		files, err := chosen.readResources(*resources, nil)
		if err != nil {
			return err
		}
		if err := checkProfile(chosen.LXDProfile, *force); err != nil {
			return err
		}
		err = precheckDeploy(ctx, m, app, chosen.Manifest.Systems())
		if m.Resumed() && errors.Is(err, rpc.AlreadyExists) {
			m.Infof("Already done: %q is deployed.", app.Name)
			return nil
		} else if err != nil {
			return err
		}

		if forBundle.dryRun {
			_, err := fmt.Fprintf(m.out, "- deploy %s from %s\n", app.Name, describeCharm(chosen.hub.URL, app.Origin))
			return err
		}
		if app.CharmURL, err = chosen.add(ctx, m); err != nil {
			return err
		}
		if app.Resources, err = files.send(ctx, m, app.Name, app.CharmURL, app.Origin); err != nil {
			return err
		}
		request := params.DeployArgs{Applications: []params.DeployArg{app}}
		if err := client.Change(ctx, m, params.Deploy, request); err != nil {
			return err
		}
		from := describeCharm(app.CharmURL, app.Origin)
		if chosen.Meta.Subordinate {
			m.Infof("Deployed %q from %s. It is a subordinate: integrate it to give it units.", app.Name, from)
		} else {
			m.Infof("Deployed %q from %s, with %s.", app.Name, from, pluralize(app.Units, "unit"))
		}
		return nil
	})
}

// chooseForDeploy returns what deploy's first argument names: a bundle, or else a charm that the caller must close.
func (f *releaseFlags) chooseForDeploy(
	ctx context.Context, m *session, cmd *cobra.Command, args []string, app params.DeployArg,
) (chosen chosenCharm, file bundle.File, err error) {
	if f.isPath(args[0]) {
		path := findBundle(args[0])
		if err := cmp.Or(f.checkUnused(args[0]), checkDeployFlags(cmd, args, path != "")); err != nil {
			return chosen, file, err
		}
		switch {
		case path != "":
			file, err = readBundleFile(path)
		case cmd.Flags().Changed("dry-run"):
			err = errors.New("--dry-run is only for a bundle, or a charm from the hub")
		default:
			chosen, err = chooseLocalCharm(ctx, m, args[0])
		}
		return chosen, file, err
	}

	q, err := f.query(args[0])
	if err != nil {
		return chosen, file, err
	}
	q.Base, q.Force = cmp.Or(app.Origin.Base.String(), q.Base), app.Force
	if app.Constraints.Arch != nil {
		q.Architecture = cmp.Or(*app.Constraints.Arch, q.Architecture)
	}
	for _, p := range app.Placement {
		q.Machines = append(q.Machines, p.Directive)
	}
	found, err := findOnHub(ctx, m, q)
	if err != nil {
		return chosen, file, err
	}
	if found.Bundle != "" {
		file = bundle.File{Name: params.HubScheme + q.Name, Data: []byte(found.Bundle)}
	}
	return chooseHubCharm(found), file, checkDeployFlags(cmd, args, found.Bundle != "")
}

func checkApplicationName(name string) error {
	if !names.IsValidApplication(name) {
		return fmt.Errorf("invalid application name %q: use lower-case letters, digits and hyphens; "+
			"start with a letter, and put a letter in each hyphenated part", name)
	}
	return nil
}

// precheckDeploy catches the mistakes that the controller would reject only after it had stored the
// charm. It also warns if the charm was not built for the machines' base.
func precheckDeploy(ctx context.Context, m *session, app params.DeployArg, systems []string) error {
	status, err := client.Call(ctx, m, params.GetFullStatus, rpc.None{})
	if err != nil {
		return err
	}
	if _, taken := status.Applications[app.Name]; taken {
		return fmt.Errorf(`cannot add application %q: application %w; `+
			`give another NAME, or use "plenum refresh"`, app.Name, rpc.AlreadyExists)
	}
	bases := []params.Base{app.Origin.Base}
	for _, p := range app.Placement {
		machine, found := status.Machines[p.Directive]
		if !found {
			return fmt.Errorf("cannot add application %q: machine %s not found", app.Name, p.Directive)
		}
		bases = append(bases, machine.Base)
	}
	for _, base := range bases {
		if base.String() != "" && len(systems) > 0 && !slices.Contains(systems, base.String()) {
			m.Warnf("the charm was built for %s, and will run on %s",
				strings.Join(slices.Compact(systems), " or "), base)
			break
		}
	}
	return nil
}

func checkProfile(profile *charm.LXDProfile, force bool) error {
	if err := profile.Check(); err != nil && !force {
		return fmt.Errorf("%w; use --force to accept it", err)
	}
	return nil
}

// pluralize returns a number of things in words, such as "1 unit".
func pluralize(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}
