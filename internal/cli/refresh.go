package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func refreshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh APP",
		Short: "Upgrade an application to a new version of its charm",
		Long: `Upgrade an application to a new version of its charm.

A charm from the hub moves to the current revision of its channel, even a lower one. Its
resources move to the channel's too, except those that you have uploaded. A --channel is
remembered, and keeps the present track if it names none. A --revision is not remembered.

A local charm needs --path. --switch moves any application to another charm on the hub.

A unit in error keeps the old charm until it is resolved, unless --force-units is given.`,
		Example: `  plenum refresh db
  plenum refresh db --channel 16/edge --resource plugins=3
  plenum refresh web --path ./web --force-units --config workers=4
  plenum refresh web --switch ch:nginx --channel stable`,
		Args: argCount(1, 1),
	}
	var target refreshTarget
	target.addTo(cmd)
	forceUnits := cmd.Flags().Bool("force-units", false, "also refresh units that are in error")
	force := cmd.Flags().Bool("force", false, "accept an lxd-profile.yaml with forbidden keys or devices")
	trust := cmd.Flags().Bool("trust", false, `also trust the application; see "plenum trust --help"`)
	config, storage, resources := configFlag(cmd), storageFlag(cmd), resourceFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if err := target.check(); err != nil {
			return err
		}
		current, err := client.Call(ctx, m, params.GetCharmOrigin, params.ApplicationName{Application: args[0]})
		if err != nil {
			return err
		}
		chosen, err := target.choose(ctx, m, args[0], current)
		if err != nil {
			return err
		}
		defer chosen.close()
		if err := checkProfile(chosen.LXDProfile, *force); err != nil {
			return err
		}
		refresh := params.SetCharmArgs{
			Application: args[0], Origin: chosen.hub.Origin,
			ForceUnits: *forceUnits, Force: *force, ForceBase: target.forceBase,
		}
		if refresh.Config, err = chosen.options(m.console, refresh.Application, *config); err != nil {
			return err
		}
		if *trust {
			refresh.Config = withTrust(refresh.Config)
		}
		if refresh.Storage, err = readStorage(m.console, chosen.Meta, *storage); err != nil {
			return err
		}
		had, err := listResources(ctx, m, refresh.Application)
		if err != nil {
			return err
		}
		files, err := chosen.readResources(*resources, had.Resources)
		if err != nil {
			return err
		}

		if refresh.CharmURL, err = chosen.add(ctx, m); err != nil {
			return err
		}
		once := client.Once(ctx, m.Session, struct { // without the resources' pending IDs, which differ in each run
			Args  params.SetCharmArgs
			Files resourceChoices
		}{refresh, files})
		if refresh.Resources, err = files.send(ctx, m, args[0], refresh.CharmURL, refresh.Origin); err != nil {
			return err
		}
		if _, err := client.Call(once, m, params.SetCharm, refresh); err != nil {
			return err
		}
		if described := describeCharm(refresh.CharmURL, refresh.Origin); chosen.hub.URL == current.URL {
			m.Infof("The charm of %q is already up-to-date: %s.", refresh.Application, described)
		} else {
			m.Infof("Refreshing %q to %s.", refresh.Application, described)
		}
		for _, r := range had.Resources {
			if to := files[r.Name].Revision; to != nil && (r.Origin != params.OriginHub || r.Revision != *to) {
				m.Infof("The resource %q moves to revision %d.", r.Name, *to)
			}
		}
		return nil
	})
}

// refreshTarget are the flags that say which charm a refresh moves to.
type refreshTarget struct {
	releaseFlags
	path, switchTo, base string
	forceBase            bool
}

func (t *refreshTarget) addTo(cmd *cobra.Command) {
	t.releaseFlags.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&t.path, "path", "", "`path` of the charm directory, charmcraft project or .charm file")
	flags.StringVar(&t.switchTo, "switch", "", "move to the charm with this `name` on the hub, or at this path")
	flags.StringVar(&t.base, "base", "", "take the hub's charm for this `system`, and give it to new machines")
	flags.BoolVar(&t.forceBase, "force-base", false, "accept a charm from the hub that was built for another base")
	flags.BoolVar(&t.forceBase, "force-series", false, "the same as --force-base")
}

func (t *refreshTarget) check() error {
	given := slices.DeleteFunc([]bool{t.path != "", t.switchTo != "", t.revision != noRevision},
		func(set bool) bool { return !set })
	if len(given) > 1 {
		return errors.New("give only one of --path, --switch and --revision")
	}
	if t.switchTo != "" && t.isPath(t.switchTo) {
		t.path, t.switchTo = t.switchTo, ""
	}
	if t.path != "" && t.base != "" {
		return errors.New("cannot use --base with a path: it chooses among the charms on the hub")
	}
	if t.path != "" {
		return t.checkUnused(t.path)
	}
	return nil
}

// choose returns a charm that the caller must close.
func (t *refreshTarget) choose(
	ctx context.Context, m *session, app string, current params.CharmURLOrigin,
) (none chosenCharm, _ error) {
	if t.path != "" {
		return t.chooseLocal(ctx, m, app)
	}
	running, _ := params.ParseHubURL(current.URL)
	if running.Name == "" && t.switchTo == "" {
		return none, fmt.Errorf("cannot refresh %q from the hub, because its charm is local: "+
			"give the new charm with --path, or a name on the hub with --switch", app)
	}
	q, err := t.query(cmp.Or(t.switchTo, running.Name))
	if err != nil {
		return none, err
	}
	origin := current.Origin
	q.Base, q.Force = cmp.Or(t.base, origin.Base.String(), q.Base), t.forceBase
	q.Architecture = cmp.Or(origin.Architecture, q.Architecture)
	if t.switchTo == "" {
		q.ID = origin.ID
	}
	if risk, _, _ := strings.Cut(q.Channel, "/"); slices.Contains(charmhub.Risks, risk) && t.switchTo == "" {
		q.Channel = origin.Track + "/" + q.Channel
	}
	q.Channel = cmp.Or(q.Channel, origin.Channel())
	found, err := findOnHub(ctx, m, q)
	if err != nil {
		return none, fmt.Errorf("cannot refresh %q: %w", app, err)
	}
	if found.Bundle != "" {
		return none, fmt.Errorf("cannot refresh %q: %q is a bundle, not a charm", app, q.Name)
	}
	return chooseHubCharm(found), nil
}

func (t *refreshTarget) chooseLocal(ctx context.Context, m *session, app string) (chosenCharm, error) {
	current, err := getConfig(ctx, m, app)
	if err != nil {
		return chosenCharm{}, err
	}
	chosen, err := chooseLocalCharm(ctx, m, t.path)
	if err == nil && chosen.Meta.Name != current.Charm {
		chosen.close()
		err = fmt.Errorf("cannot refresh %q: it runs the charm %q, but %s is the charm %q",
			app, current.Charm, t.path, chosen.Meta.Name)
	}
	return chosen, err
}
