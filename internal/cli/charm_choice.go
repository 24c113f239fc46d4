package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// releaseFlags choose among the revisions on a hub.
type releaseFlags struct {
	channel  string
	revision int
}

const noRevision = -1 // as Juju's flag has it

func (f *releaseFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.channel, "channel", "", "the `[TRACK/]RISK[/BRANCH]` on the hub to take the charm from")
	cmd.Flags().IntVar(&f.revision, "revision", noRevision, "this `number` on the hub, instead of the channel's")
	cmd.Flags().Lookup("revision").DefValue = "0" // so that help shows no default
}

func (f *releaseFlags) given() bool { return f.channel != "" || f.revision != noRevision }

// isPath reports whether a charm's argument is a path, and not a name on the hub. A bare name is a path if
// a charm or a bundle is there, unless the flags ask for the hub.
func (f *releaseFlags) isPath(arg string) bool {
	if params.IsHubURL(arg) || strings.HasPrefix(arg, "cs:") {
		return false
	}
	if _, err := params.ParseHubURL(arg); err != nil || strings.Contains(arg, "/") {
		return true
	}
	exists := func(name string) bool { _, err := os.Stat(filepath.Join(arg, name)); return err == nil }
	info, err := os.Stat(arg)
	return err == nil && !f.given() &&
		(!info.IsDir() || slices.ContainsFunc([]string{"metadata.yaml", "charmcraft.yaml", "bundle.yaml"}, exists))
}

// checkUnused refuses the flags for a charm or a bundle that is given by its path.
func (f *releaseFlags) checkUnused(path string) error {
	if f.given() {
		return fmt.Errorf("cannot use --channel or --revision with the path %q: they are for a name on the hub", path)
	}
	return nil
}

// query returns the query for a name that the user has typed.
func (f *releaseFlags) query(name string) (hubrpc.Query, error) {
	url, err := params.ParseHubURL(name)
	q := hubrpc.Query{
		Name: url.Name, Channel: f.channel, Base: bundle.BaseOf(url.Series), Architecture: url.Architecture,
	}
	switch {
	case err != nil:
	case url.Revision != nil:
		err = fmt.Errorf("cannot give a revision in the name %q: use %s with --revision %d and --channel",
			name, url.Name, *url.Revision)
	case url.Series != "" && q.Base == "":
		err = fmt.Errorf("unknown series %q in %q: use --base", url.Series, name)
	case f.revision < noRevision:
		err = fmt.Errorf("invalid --revision %d: it cannot be negative", f.revision)
	case f.revision != noRevision:
		q.Revision = &f.revision
	}
	return q, err
}

func findOnHub(ctx context.Context, m *session, q hubrpc.Query) (hubrpc.Found, error) {
	found, err := client.CallDownloading(ctx, m.Session, "looking for "+q.Name+" on the hub", hubrpc.Find, q)
	if errors.Is(err, rpc.NotImplemented) {
		err = fmt.Errorf(`this controller cannot get %q from a hub: run "plenum upgrade-controller", or give a path`,
			q.Name)
	}
	return found, err
}

// chosenCharm is the charm that a deploy or a refresh is to use: one packed from a path, or one on the hub.
type chosenCharm struct {
	*charm.Charm
	packed packedCharm
	hub    hubrpc.Found
}

func chooseHubCharm(found hubrpc.Found) chosenCharm {
	return chosenCharm{Charm: &found.Charm, hub: found}
}

// chooseLocalCharm returns a charm that the caller must close.
func chooseLocalCharm(ctx context.Context, m *session, path string) (chosenCharm, error) {
	packed, err := packCharm(ctx, m, path)
	return chosenCharm{Charm: packed.Charm, packed: packed}, err
}

func (c chosenCharm) isFromHub() bool { return c.hub.URL != "" }

func (c chosenCharm) close() {
	if !c.isFromHub() {
		c.packed.close()
	}
}

// options reads --config arguments, and checks them against the charm.
func (c chosenCharm) options(console console, app string, args []string) (map[string]string, error) {
	values, err := console.readSettings(app, args)
	if err != nil {
		return nil, err
	}
	return c.Config.Check(values)
}

// add adds the charm to the model, and returns its URL there.
func (c chosenCharm) add(ctx context.Context, m *session) (string, error) {
	if !c.isFromHub() {
		return c.packed.upload(ctx, m)
	}
	return c.hub.URL, addHubCharm(ctx, m, c.hub.URL, c.hub.Origin)
}

func addHubCharm(ctx context.Context, m *session, url string, origin params.CharmOrigin) error {
	args := params.AddCharmArgs{URL: url, Origin: origin}
	_, err := client.CallDownloading(ctx, m.Session, "adding "+url, params.AddCharm, args)
	return err
}

// describeCharm returns a charm's URL, with the channel of one from the hub.
func describeCharm(url string, origin params.CharmOrigin) string {
	if !params.IsHubURL(url) {
		return url
	}
	return url + " in channel " + origin.Channel()
}
