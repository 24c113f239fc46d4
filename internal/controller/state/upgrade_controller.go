package state

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// controllerUpgrades is read before the store has been upgraded, and after a rollback, so
// its format can only ever gain fields.
var controllerUpgrades = store.NewKind[controllerUpgradeDoc]("controller-upgrade")

type controllerUpgradeDoc struct {
	Wanted api.Upgrade           `json:"wanted"`
	Nodes  map[string]versionDoc `json:"nodes"`
}

func (d *controllerUpgradeDoc) edit(node string, edit func(*versionDoc)) {
	doc := d.Nodes[node]
	if edit(&doc); d.Nodes == nil {
		d.Nodes = map[string]versionDoc{}
	}
	d.Nodes[node] = doc
}

func upgradeOf(r *store.Reader) params.Upgrade {
	d := controllerUpgrades.Value(r, only)
	u := params.Upgrade{Version: cmp.Or(d.Wanted.Version, version.Current), State: params.UpgradeDone}
	for _, node := range clusters.Value(r, only).Nodes {
		d.Nodes[node.ID].addTo(&u, params.NodeName(node.ID), d.Wanted)
	}
	return u
}

func (c *Controller) editUpgrade(ctx context.Context, edit func(own *versionDoc, wanted api.Upgrade)) error {
	return c.records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		controllerUpgrades.Edit(w, only, func(d *controllerUpgradeDoc) {
			d.edit(c.store.Node(), func(own *versionDoc) { edit(own, d.Wanted) })
		})
		return nil
	})
}

// SetVersion records which version this node runs.
func (c *Controller) SetVersion(ctx context.Context, running string) error {
	return c.editUpgrade(ctx, func(own *versionDoc, _ api.Upgrade) { own.setRunning(running) })
}

// ReportUpgrade records how this node's upgrade has ended.
func (c *Controller) ReportUpgrade(ctx context.Context, report api.UpgradeReport) error {
	return c.editUpgrade(ctx, func(own *versionDoc, wanted api.Upgrade) { own.report(report, wanted.Attempt) })
}

// WatchWantedVersion returns the version that the controller should run, once its digest
// is not the given one. It is empty until the first upgrade.
func (c *Controller) WatchWantedVersion(ctx context.Context, digest string) (rpc.Box[api.Upgrade], error) {
	return watch(ctx, c.records.Await, digest, func(r *store.Reader) (api.Upgrade, error) {
		return controllerUpgrades.Value(r, only).Wanted, nil
	})
}

// Upgrade returns how the controller's latest upgrade stands.
func (c *Controller) Upgrade() (u params.Upgrade, err error) {
	err = c.records.View(func(r *store.Reader) error {
		u = upgradeOf(r)
		return nil
	})
	return u, err
}

// BeginUpgrade asks the controller to run a version. For the running one that is a
// request to try its steps again, or to forget a later version that was rolled back.
func (c *Controller) BeginUpgrade(ctx context.Context, args params.UpgradeControllerArgs) error {
	later := version.Compare(args.Version, version.Current)
	switch {
	case !version.Valid(args.Version):
		return invalid("the version %q is not of the form 1.2.3", args.Version)
	case later < 0:
		return invalid("cannot downgrade the controller from %s to %s", version.Current, args.Version)
	case later > 0 && !slices.ContainsFunc(args.Binaries, func(set binaries.Set) bool { return set.Arch == runtime.GOARCH }):
		return invalid("the controller runs on %s, so it needs binaries in linux_%[1]s beside the new plenumd", runtime.GOARCH)
	}
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		for _, node := range nodeStatuses(r) {
			if later > 0 && !node.Up {
				return invalid("node %s is down, and would be left behind: start it or replace it first", node.ID)
			}
		}
		doc := controllerUpgrades.Value(r, only)
		switch latest := upgradeOf(r); {
		case latest.State == params.UpgradeRunning && latest.Version != args.Version:
			return invalid("the controller is still upgrading to %s", latest.Version)
		case args.DryRun, latest.State != params.UpgradeFailed && latest.Version == args.Version:
			return nil
		}
		if later > 0 {
			binarySets.DeleteUnder(w, args.Version)
			for _, set := range args.Binaries {
				set.Version = args.Version
				binarySets.Put(w, set.Version+"/"+set.Arch, set)
			}
		}
		doc.edit(c.store.Node(), func(own *versionDoc) { own.setRunning(version.Current) })
		doc.Wanted = api.Upgrade{Version: args.Version, Attempt: doc.Wanted.Attempt + 1}
		controllerUpgrades.Put(w, only, doc)
		return nil
	})
}

// Conversions has one entry for each format of the store after the first. A change to a
// record that old records cannot be read as, or old builds cannot read, needs a new one.
var Conversions []store.Conversion

// UpgradeStore brings the store's records to the format of this build, once no node runs
// an earlier one.
func (c *Controller) UpgradeStore(ctx context.Context) error {
	if outdated, err := c.store.Outdated(ctx); !outdated || err != nil {
		return err
	}
	err := c.AwaitNodes(ctx, func(nodes []params.NodeStatus) (bool, error) {
		return !slices.ContainsFunc(nodes, func(n params.NodeStatus) bool {
			return n.ID != c.store.Node() && version.Compare(n.Version, version.Current) < 0
		}), nil
	})
	if err != nil {
		return err
	}
	return c.store.Upgrade(ctx)
}
