package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy PATH [NAME]",
		Short: "Deploy a charm as a new application, or a bundle",
		Long: `Deploy a charm as a new application, named after the charm unless NAME is given.

PATH is a charm directory, a charmcraft project or a .charm file. Each unit gets a new
machine, unless --to names one. A subordinate has no units until it is integrated.

PATH may also be a bundle: a YAML file, or a directory with a bundle.yaml. The whole bundle
is checked first. Then only what the model lacks is added, so deploying again changes nothing.`,
		Example: `  plenum deploy ./web
  plenum deploy ./db_amd64.charm main-db -n 3 --config port=5433
  plenum deploy ./cache --to 0 --storage data=2 --resource seed=./seed.db
  plenum deploy ./bundle.yaml --overlay ./staging.yaml --trust --dry-run`,
		Args: argCount(1, 2),
	}
	var units unitFlags
	units.addTo(cmd)
	var machines machineFlags
	machines.addTo(cmd)
	force := forceProfileFlag(cmd)
	trust := cmd.Flags().Bool("trust", false, `trust the application; see "plenum trust --help"`)
	config, storage, resources := configFlag(cmd), storageFlag(cmd), resourceFlag(cmd)
	var forBundle bundleFlags
	forBundle.addTo(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if file, err := findBundle(cmd, args); err != nil {
			return err
		} else if file != "" {
			return forBundle.deploy(ctx, m, file, *trust, *force)
		}
		placement, err := units.placement()
		if err != nil {
			return err
		}
		packed, err := packCharm(ctx, m.console, args[0])
		if err != nil {
			return err
		}
		defer packed.close()

		app := params.DeployArg{Name: packed.Meta.Name, Units: units.count, Placement: placement, Force: *force}
		if len(args) > 1 {
			app.Name = args[1]
		}
		if err := checkApplicationName(app.Name); err != nil {
			return err
		}
		if packed.Meta.Subordinate {
			if len(placement) > 0 || (cmd.Flags().Changed("num-units") && units.count > 0) {
				return errors.New("cannot use -n or --to with a subordinate charm: " +
					"it gets one unit for each unit of its principal")
			}
			app.Units = 0
		}
		if app.Config, err = packed.options(m.console, app.Name, *config); err != nil {
			return err
		}
		if *trust {
			app.Config = withTrust(app.Config)
		}
		if app.Storage, err = readStorage(m.console, packed.Meta, *storage); err != nil {
			return err
		}
		files, err := readResources(packed.Meta, *resources)
		if err != nil {
			return err
		}
		if err := checkProfile(packed.LXDProfile, *force); err != nil {
			return err
		}
		if app.Origin.Base, app.Constraints, err = machines.read(ctx, m); err != nil {
			return err
		}
		err = precheckDeploy(ctx, m, app, packed.Manifest.Systems())
		if m.Resumed() && errors.Is(err, rpc.AlreadyExists) {
			m.Infof("Already done: %q is deployed.", app.Name)
			return nil
		} else if err != nil {
			return err
		}

		if app.CharmURL, err = packed.upload(ctx, m); err != nil {
			return err
		}
		if app.Resources, err = files.upload(ctx, m, app.Name, app.CharmURL); err != nil {
			return err
		}
		request := params.DeployArgs{Applications: []params.DeployArg{app}}
		if err := client.Change(ctx, m, params.Deploy, request); err != nil {
			return err
		}
		if packed.Meta.Subordinate {
			m.Infof("Deployed %q from %s. It is a subordinate: integrate it to give it units.", app.Name, app.CharmURL)
		} else {
			m.Infof("Deployed %q from %s, with %s.", app.Name, app.CharmURL, pluralize(app.Units, "unit"))
		}
		return nil
	})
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

func forceProfileFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("force", false, "accept an lxd-profile.yaml with forbidden keys or devices")
}

func checkProfile(profile *charm.LXDProfile, force bool) error {
	if err := profile.Check(); err != nil && !force {
		return fmt.Errorf("%w; use --force to accept it", err)
	}
	return nil
}

func refreshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh APP --path PATH",
		Short: "Upgrade an application to a new version of its charm",
		Long: `Upgrade an application to a new version of its charm.

A unit in error keeps the old charm until it is resolved, unless --force-units is given.`,
		Example: `  plenum refresh web --path ./web
  plenum refresh web --path ./web --force-units --config workers=4`,
		Args: argCount(1, 1),
	}
	path := cmd.Flags().String("path", "", "`path` of the charm directory, charmcraft project or .charm file")
	forceUnits := cmd.Flags().Bool("force-units", false, "also refresh units that are in error")
	force := forceProfileFlag(cmd)
	trust := cmd.Flags().Bool("trust", false, `also trust the application; see "plenum trust --help"`)
	cmd.Flags().Bool("force-base", false, "ignored, for compatibility with Juju: a charm's base never blocks a refresh")
	config, storage, resources := configFlag(cmd), storageFlag(cmd), resourceFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if *path == "" {
			return errors.New("give the new charm with --path; Charmhub is not supported")
		}
		refresh := params.SetCharmArgs{Application: args[0], ForceUnits: *forceUnits, Force: *force}
		current, err := getConfig(ctx, m, refresh.Application)
		if err != nil {
			return err
		}
		packed, err := packCharm(ctx, m.console, *path)
		if err != nil {
			return err
		}
		defer packed.close()
		if packed.Meta.Name != current.Charm {
			return fmt.Errorf("cannot refresh %q: it runs the charm %q, but %s is the charm %q",
				refresh.Application, current.Charm, *path, packed.Meta.Name)
		}
		if err := checkProfile(packed.LXDProfile, *force); err != nil {
			return err
		}
		if refresh.Config, err = packed.options(m.console, refresh.Application, *config); err != nil {
			return err
		}
		if *trust {
			refresh.Config = withTrust(refresh.Config)
		}
		if refresh.Storage, err = readStorage(m.console, packed.Meta, *storage); err != nil {
			return err
		}
		files, err := readResources(packed.Meta, *resources)
		if err != nil {
			return err
		}

		if refresh.CharmURL, err = packed.upload(ctx, m); err != nil {
			return err
		}
		once := client.Once(ctx, m.Session, struct { // without the resources' pending IDs, which differ in each run
			Args  params.SetCharmArgs
			Files resourceFiles
		}{refresh, files})
		if refresh.Resources, err = files.upload(ctx, m, refresh.Application, refresh.CharmURL); err != nil {
			return err
		}
		if _, err := client.Call(once, m, params.SetCharm, refresh); err != nil {
			return err
		}
		m.Infof("Refreshing %q to %s.", refresh.Application, refresh.CharmURL)
		return nil
	})
}

// pluralize returns a number of things in words, such as "1 unit".
func pluralize(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}
