package unit_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/names/v4"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/manifolds/unit"
)

func TestMain(m *testing.M) { hooktest.Main(m) }

// The names, inputs and housing are those of Juju's unit agent, but for the housing of meter-status.
func TestGraph(t *testing.T) {
	const (
		ifFullyUpgraded = " upgrade-steps-flag:flag upgrade-check-flag:flag"
		ifNotMigrating  = " migration-fortress:occupy migration-inactive-flag:flag"
	)
	want := map[string]string{
		"agent":                   "",
		"api-config-watcher":      "agent",
		"api-caller":              "agent api-config-watcher",
		"log-sender":              "api-caller",
		"upgrade-steps-gate":      "",
		"upgrade-steps-flag":      "upgrade-steps-gate:await",
		"upgrade-check-gate":      "",
		"upgrade-check-flag":      "upgrade-check-gate:await",
		"upgrader":                "agent api-caller upgrade-steps-gate:await upgrade-check-gate:open",
		"upgrade-steps-runner":    "agent api-caller upgrade-steps-gate:open",
		"migration-fortress":      ifFullyUpgraded,
		"migration-inactive-flag": "api-caller",
		"migration-minion":        "agent api-caller migration-fortress:open",
		"logging-config-updater":  "agent api-caller" + ifNotMigrating,
		"api-address-updater":     "agent api-caller" + ifNotMigrating,
		"proxy-config-updater":    "agent api-caller" + ifNotMigrating,
		"charm-dir":               ifNotMigrating,
		"leadership-tracker":      "agent api-caller" + ifNotMigrating,
		"hook-retry-strategy":     "agent api-caller" + ifNotMigrating,
		"uniter": "agent api-caller leadership-tracker charm-dir:open hook-retry-strategy" +
			ifNotMigrating,
		"metric-spool":   "agent" + ifNotMigrating,
		"metric-collect": "agent metric-spool charm-dir:await" + ifNotMigrating,
		"meter-status": "agent api-caller:optional migration-fortress:optional " +
			"migration-inactive-flag:optional",
		"metric-sender": "agent api-caller metric-spool" + ifNotMigrating,
	}

	got := map[string]string{}
	for name, status := range engine.Describe("unit", unit.Manifolds(unit.ManifoldsConfig{})).Manifolds {
		got[name] = ""
		for _, input := range status.Inputs {
			got[name] += " " + strings.TrimSuffix(input+":"+string(status.Use(input)), ":need")
		}
	}
	inAnyOrder := cmp.Transformer("inputs", func(inputs string) map[string]bool {
		set := map[string]bool{}
		for input := range strings.FieldsSeq(inputs) {
			set[input] = true
		}
		return set
	})
	if diff := cmp.Diff(want, got, inAnyOrder); diff != "" || len(got) != 24 {
		t.Errorf("the graph has %d manifolds (-want +got):\n%s", len(got), diff)
	}
}

func TestGraphHasNoMistakes(t *testing.T) {
	if err := engine.Check(unit.Manifolds(unit.ManifoldsConfig{})); err != nil {
		t.Error(err)
	}
}

func TestMeterStatusWithNoController(t *testing.T) {
	t.Run("with no fortress", func(t *testing.T) { testIsolation(t, false) })
	t.Run("with a locked fortress", func(t *testing.T) { testIsolation(t, true) })
}

// testIsolation restarts the agent of a started charm during an outage.
func testIsolation(t *testing.T, versionChecked bool) {
	charm := hooktest.Runner(t, map[string]string{"dispatch": "#!/bin/sh\necho $JUJU_METER_STATUS >>out"})
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		a, err := agent.Create(dir, agent.Config{
			Tag: names.NewUnitTag("app/0"), APIAddresses: []string{"unused"}, CACert: "unused",
			Password: "unused", UpgradedTo: version.Current,
		})
		if err := errors.Join(err,
			os.Symlink(charm.CharmDir, filepath.Join(dir, "charm")),
			os.WriteFile(filepath.Join(dir, "meter-status.json"),
				[]byte(`{"format": 1, "status": {"code": "GREEN"}, "serving": true}`), 0o600),
		); err != nil {
			t.Fatal(err)
		}
		checkLock := gate.NewLock()
		if versionChecked {
			checkLock.Unlock()
		}
		manifolds := unit.Manifolds(unit.ManifoldsConfig{
			Agent: a, HookBinary: charm.Binary, UpgradeCheckLock: checkLock,
		})
		manifolds["api-caller"] = dependency.Manifold{Start: func(dependency.Context) (worker.Worker, error) {
			return nil, errors.New("connection refused")
		}}

		g := enginetest.Start(t, manifolds)
		g.Pass(16 * time.Minute)
		g.Want(engine.Started, "meter-status")
		g.WantCause("uniter", "api-caller")
		out, err := os.ReadFile(filepath.Join(charm.CharmDir, "out"))
		if got := strings.Fields(string(out)); !slices.Equal(got, []string{"AMBER", "RED"}) {
			t.Errorf("the charm saw %q (%v), want AMBER and RED", got, err)
		}
	})
}
