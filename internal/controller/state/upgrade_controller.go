package state

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// controllerUpgrades is read before the store is converted, and by the old build after a rollback. So its
// format may only ever gain fields.
var controllerUpgrades = store.NewKind[controllerUpgradeDoc]("controller-upgrade")

type controllerUpgradeDoc struct {
	Wanted api.Upgrade           `json:"wanted"`
	Nodes  map[string]versionDoc `json:"nodes"`
}

func (d *controllerUpgradeDoc) edit(node string, edit func(*versionDoc)) {
	doc := d.Nodes[node]
	edit(&doc)
	if d.Nodes == nil {
		d.Nodes = map[string]versionDoc{}
	}
	d.Nodes[node] = doc
}

func upgradeOf(r *store.Reader) params.Upgrade {
	d := controllerUpgrades.Value(r, singleton)
	u := params.Upgrade{Version: cmp.Or(d.Wanted.Version, version.Current), State: params.UpgradeDone}
	for _, node := range clusters.Value(r, singleton).Nodes {
		d.Nodes[node.ID].addTo(&u, params.NodeName(node.ID), d.Wanted)
	}
	return u
}

func (c *Controller) editUpgrade(ctx context.Context, edit func(own *versionDoc, wanted api.Upgrade)) error {
	return c.records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		controllerUpgrades.Edit(w, singleton, func(d *controllerUpgradeDoc) {
			d.edit(c.store.Node(), func(own *versionDoc) { edit(own, d.Wanted) })
		})
		return nil
	})
}

// SetVersion records which version this node runs.
func (c *Controller) SetVersion(ctx context.Context, running string) error {
	return c.editUpgrade(ctx, func(own *versionDoc, _ api.Upgrade) { own.setRunning(running) })
}

// ReportUpgrade records the result of this node's upgrade.
func (c *Controller) ReportUpgrade(ctx context.Context, report api.UpgradeReport) error {
	return c.editUpgrade(ctx, func(own *versionDoc, wanted api.Upgrade) { own.report(report, wanted.Attempt) })
}

// WatchWantedVersion waits until the version that the controller should run has a digest other than the given
// one, and returns that version. The version is empty until the first upgrade.
func (c *Controller) WatchWantedVersion(ctx context.Context, digest string) (rpc.Box[api.Upgrade], error) {
	return watch(ctx, c.records.Await, digest, func(r *store.Reader) (api.Upgrade, error) {
		return controllerUpgrades.Value(r, singleton).Wanted, nil
	})
}

// Upgrade returns the progress of the controller's latest upgrade.
func (c *Controller) Upgrade() (u params.Upgrade, err error) {
	err = c.records.View(func(r *store.Reader) error {
		u = upgradeOf(r)
		return nil
	})
	return u, err
}

// BeginUpgrade asks the controller to run a version. Asking for the running version retries its upgrade steps,
// or abandons a later version that was rolled back.
func (c *Controller) BeginUpgrade(ctx context.Context, args params.UpgradeControllerArgs) error {
	later := version.Compare(args.Version, version.Current)
	switch {
	case !version.Valid(args.Version):
		return invalid("the version %q is not of the form 1.2.3", args.Version)
	case later < 0:
		return invalid("cannot downgrade the controller from %s to %s", version.Current, args.Version)
	case later > 0 &&
		!slices.ContainsFunc(args.Binaries, func(set binaries.Set) bool { return set.Arch == runtime.GOARCH }):
		return invalid("the controller runs on %s, so it needs binaries in linux_%[1]s beside the new plenumd",
			runtime.GOARCH)
	}
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		latest := upgradeOf(r)
		if latest.State == params.UpgradeRunning && latest.Version == args.Version {
			return nil // a node that is down is restarting for this very upgrade
		}
		for _, node := range nodeStatuses(r) {
			if later > 0 && !node.Up {
				return invalid("node %s is down, and would be left behind: start it or replace it first", node.ID)
			}
		}
		doc := controllerUpgrades.Value(r, singleton)
		switch {
		case latest.State == params.UpgradeRunning:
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
		controllerUpgrades.Put(w, singleton, doc)
		return nil
	})
}

// AwaitUpgraded waits until an upgrade to this build's version has been asked for, and every node has finished it.
func (c *Controller) AwaitUpgraded(ctx context.Context) error {
	return c.records.Await(ctx, func(r *store.Reader) (bool, error) {
		wanted := controllerUpgrades.Value(r, singleton).Wanted
		return wanted.Version == version.Current && upgradeOf(r).State == params.UpgradeDone, nil
	})
}

// UpgradeOwnModel asks the agents of the controller's model to run this build's version. It does not retry an
// upgrade that has failed, because the user must first fix the cause.
func (c *Controller) UpgradeOwnModel(ctx context.Context) error {
	m, err := c.ModelNamed(ctx, ControllerModel)
	if err == nil {
		err = m.Change(ctx, func(t *Txn) error {
			if version.Compare(t.WantedVersion().Version, version.Current) >= 0 {
				return nil
			}
			return t.BeginUpgrade(version.Current)
		})
	}
	if errors.Is(err, rpc.ModelNotFound) {
		return nil // the controller is being destroyed
	}
	return err
}

// Conversions has one entry for each format of the store after the first. Add an entry when new code cannot
// read the old records, or old code cannot read the new records.
var Conversions []store.Conversion

// UpgradeStore converts the store's records to this build's format. It first waits until no node runs an older build.
func (c *Controller) UpgradeStore(ctx context.Context) error {
	if outdated, err := c.store.Outdated(ctx); !outdated || err != nil {
		return err
	}
	if err := c.awaitNoOlderNode(ctx); err != nil {
		return err
	}
	return c.store.Upgrade(ctx)
}

func (c *Controller) awaitNoOlderNode(ctx context.Context) error {
	return c.AwaitNodes(ctx, func(nodes []params.NodeStatus) (bool, error) {
		return !slices.ContainsFunc(nodes, func(n params.NodeStatus) bool {
			return n.ID != c.store.Node() && version.Compare(n.Version, version.Current) < 0
		}), nil
	})
}
