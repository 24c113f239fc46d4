package state

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/host/binaries"
)

func TestUnusedBlobsAreForgotten(t *testing.T) {
	withModel(t, func(m *Model) error { return checkUnusedBlobs(t.Context(), t, m.controller) })
}

func checkUnusedBlobs(ctx context.Context, t *testing.T, c *Controller) (err error) {
	for _, version := range []string{"0.0.1", "0.0.2"} {
		err = errors.Join(err, c.PublishBinaries(ctx, binaries.Set{
			Version: version, Files: map[string]binaries.File{"plenumd": {SHA256: version}},
		}))
	}
	want := func(sums string) {
		t.Helper()
		wanted, err := c.WantedBlobs()
		if got := strings.Join(slices.Sorted(maps.Keys(wanted)), " "); got != sums || err != nil {
			t.Errorf("the wanted blobs are %q, %v; want %q", got, err, sums)
		}
	}

	m, app := c.model("uuid"), &charm.Charm{Meta: charm.Meta{Name: "app"}}
	var unusedURL string
	err = errors.Join(err, m.Change(ctx, func(txn *Txn) error {
		unusedURL = txn.AddCharm(app, "unused")
		units.Put(txn, "app/0", unitDoc{Charm: txn.AddCharm(app, "lagging")})
		applications.Put(txn, "app", applicationDoc{Name: "app", Charm: txn.AddCharm(app, "current")})
		txn.attachResource(ResourceTarget{Application: "app", Name: "r"}, ResourceFile{SHA256: "replaced"})
		txn.attachResource(ResourceTarget{Application: "app", Name: "r"}, ResourceFile{SHA256: "resource"})
		return nil
	}), c.ForgetUnusedBlobs(ctx), c.ForgetUnusedBlobs(ctx))
	want("0.0.2 current lagging replaced resource unused")

	err = errors.Join(err, m.Change(ctx, func(txn *Txn) error {
		txn.now = txn.now.Add(unusedLifetime)
		txn.forgetUnusedBlobs()
		if charms.Has(txn, unusedURL) {
			t.Error("a charm has outlived its blob")
		}
		return nil
	}))
	want("0.0.2 current lagging resource")
	return err
}
