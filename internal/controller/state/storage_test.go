package state_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func TestStorageKeepsToTheCharmsRange(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	withStorage := func(data string) string {
		return c.AddCharm("app",
			controllertest.Files{"metadata.yaml": "name: app\nstorage: {data: {type: filesystem, " + data + "}}"})
	}
	deploy := func(url string, d params.StorageDirective) error {
		return c.Model.Change(t.Context(), func(t *state.Txn) error {
			return t.Deploy(state.Deployment{
				Name: "app", Charm: url, Units: 1, Storage: map[string]params.StorageDirective{"data": d},
			})
		})
	}
	url := withStorage("multiple: {range: 2-4}")
	for want, err := range map[string]error{
		"needs at least 2": deploy(url, params.StorageDirective{}),
		"at most 4":        deploy(url, params.StorageDirective{Count: new(5)}),
		"at least 2048M":   deploy(withStorage("minimum-size: 2G"), params.StorageDirective{Size: 1024}),
		"at most 256":      deploy(withStorage("multiple: {range: 0+}"), params.StorageDirective{Count: new(1 << 40)}),
		"is shared":        deploy(withStorage("shared: true"), params.StorageDirective{}),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := deploy(url, params.StorageDirective{Pool: "rootfs", Count: new(3)}); err != nil {
		t.Fatal(err)
	}

	addOne := api.Commit{Changes: api.Changes{Storage: map[string]int{"data": 1}}}
	if first, second := commitAs(t, c, "app/0", addOne), commitAs(t, c, "app/0", addOne); first != nil ||
		!errors.Is(second, api.ErrNotValid) {
		t.Errorf("adding the fourth and the fifth: %v, %v", first, second)
	}
	url = withStorage("multiple: {range: 5+}")
	c.Change(func(t *state.Txn) error { return t.SetCharm(params.SetCharmArgs{Application: "app", CharmURL: url}) })
	if got := fmt.Sprint(wantedBy(t, c, "app/0").Storage.Instances); got != "[data/0 data/1 data/2 data/3 data/4]" {
		t.Errorf("after a refresh the unit has %s", got)
	}
}
