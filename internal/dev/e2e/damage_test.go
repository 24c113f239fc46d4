package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/dev/damage"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/seed"
)

// spoilAll damages every file under dir that is not under one of the names to spare. It finds the files by itself, so
// that a new kind of file is tested too.
func spoilAll(t *testing.T, kind damage.Kind, dir string, spare ...string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		for _, name := range spare {
			if strings.HasPrefix(path+"/", filepath.Join(dir, name)+"/") {
				return err
			}
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return kind.Apply(path)
	}))
}

func anyDamage(t *testing.T) damage.Kind {
	kind := damage.Kinds[seed.Rand(t).IntN(len(damage.Kinds))]
	t.Logf("the damaged files are %s", kind)
	return kind
}

func TestAgentsRebuildWhatIsDamaged(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Do("deploy", c.Charm("app", "", `[ $hook != config-changed ] || status-set active "step $(config-get step)"`,
		stepOption))
	machine, controller := c.Agent("machine-0").DataDir, c.Agent("controller").DataDir
	unit := filepath.Join(machine, "units", "unit-app-0")
	c.Hooks("app/0")

	for i, kind := range damage.Kinds {
		shutDown(t, machine, controller)
		// These files exist only at times.
		for _, path := range []string{
			filepath.Join(controller, "upgrade.json"), filepath.Join(controller, "agent.json"),
			filepath.Join(machine, "upgrade.json"), filepath.Join(machine, "agent.json"),
			filepath.Join(unit, "journal.json"), filepath.Join(unit, "meter-status.json"),
			filepath.Join(unit, "collect-metrics.running"), filepath.Join(unit, "meter-status-changed.running"),
		} {
			must(t, os.WriteFile(path, []byte(`{"format": 1}`), 0o600))
		}
		spoilAll(t, kind, controller, agent.ConfigFile, "store", "blobs", "ca.key")
		spoilAll(t, kind, machine, agent.ConfigFile)

		step := strconv.Itoa(i + 1)
		c.Run("start-controller")
		c.Do("config", "app", "step="+step)
		wantEqual(t, "the status after files were "+string(kind), c.Unit("app/0").Workload.Message, "step "+step)
		c.WantHooks("app/0", "config-changed")
		wantEqual(t, "the manifolds that fail", len(c.Graph("app/0").RootCauses()), 0)
	}
	wantText(t, c.Run("debug-log", "--replay", "--no-tail"), "the agent.conf of unit app/0 is damaged")
}

func TestDamageThatCannotBeRebuiltShowsInStatus(t *testing.T) {
	t.Parallel()
	c, kind := e2etest.Bootstrap(t), anyDamage(t)
	c.Do("deploy", c.Charm("app", "", ""))
	machine, controller := c.Agent("machine-0").DataDir, c.Agent("controller").DataDir

	shutDown(t, machine)
	must(t, kind.Apply(filepath.Join(machine, "units", "unit-app-0", "unpacked.json")))
	spoilAll(t, kind, filepath.Join(controller, "blobs"))
	c.Run("start-controller")
	e2etest.Eventually(t, func() error { return wantAgentError(c, "app/0", "the controller's copy is damaged") })

	shutDown(t, machine)
	spoilAll(t, kind, machine, "bin")
	must(t, damage.Zeros.Apply(filepath.Join(machine, agent.ConfigFile)))
	c.Refuse(filepath.Join(machine, agent.ConfigFile), "start-controller")
	wantEqual(t, "the machine's status", c.Status().Machines["0"].Agent.Current, "down")
	c.Do("remove-machine", "0", "--force", "--no-prompt")
	e2etest.Eventually(t, func() error { return wantGone(machine) })
}

func TestDamagedKeysShowInStatus(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Run("add-secret", "db", "password=hunter2")
	for _, name := range []string{"ca.key", "secrets.key"} {
		path := filepath.Join(c.Agent("controller").DataDir, name)
		whole, err := os.ReadFile(path)
		must(t, err)
		for _, kind := range damage.Kinds {
			must(t, kind.Apply(path))
			wantText(t, c.Run("status"), name+" is damaged")
			must(t, os.WriteFile(path, whole, 0o600))
		}
	}
	wantEqual(t, "whether status still speaks of damage", strings.Contains(c.Run("status"), "damaged"), false)
}

func TestDamagedControllerSaysWhyAndCanBeDestroyed(t *testing.T) {
	t.Parallel()
	for file, advice := range map[string]string{
		agent.ConfigFile:       "correct the file",
		"store/member/snap/db": "parent.log",
		"peering.json":         "peering.json",
	} {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			c := e2etest.Bootstrap(t)
			c.Do("add-machine")
			machine, controller := c.Agent("machine-0").DataDir, c.Agent("controller").DataDir
			shutDown(t, controller)
			if file == "peering.json" { // which only enable-ha makes
				must(t, os.WriteFile(filepath.Join(controller, file), []byte("{}"), 0o600))
			}
			must(t, damage.Zeros.Apply(filepath.Join(controller, file)))
			wantRefusalAndDestroy(t, c, advice)
			must(t, errors.Join(wantGone(machine), wantGone(controller)))
		})
	}
}

// The file lasts only from bootstrap until the store is filled, so the controller has no machines.
func TestDamagedSeedIsNamedInStatus(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	controller := c.Agent("controller").DataDir
	shutDown(t, controller)
	seedFile := filepath.Join(controller, "seed.json")
	must(t, os.WriteFile(seedFile, anyDamage(t).Of([]byte(`{"uuid": "a"}`)), 0o600))
	wantRefusalAndDestroy(t, c, seedFile)
	must(t, wantGone(controller))
}

// wantRefusalAndDestroy checks what status says of a controller that cannot start, and then destroys it.
func wantRefusalAndDestroy(t *testing.T, c *e2etest.Controller, advice string) {
	t.Helper()
	_, _ = c.Try("start-controller", "--timeout", "1ms") // status says why it fails
	e2etest.Eventually(t, func() error {
		if _, err := c.Try("status"); !strings.Contains(fmt.Sprint(err), advice) {
			return fmt.Errorf("status does not say %q: %w", advice, err)
		}
		return nil
	})
	c.Run("destroy-controller", "local", "--no-prompt", "--destroy-all-models", "--force")
}

func TestControllerWithAnEmptyPlenumdCanBeDestroyed(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	controller := c.Agent("controller").DataDir
	shutDown(t, controller)
	spoilAll(t, damage.Empty, controller, "store")
	c.Run("destroy-controller", "local", "--no-prompt", "--destroy-all-models")
	must(t, wantGone(controller))
}

func wantAgentError(c *e2etest.Controller, unit, text string) error {
	shown := c.Unit(unit)
	for _, status := range []e2etest.State{shown.Agent, shown.Workload} {
		if status.Current == "error" && strings.Contains(status.Message, text) {
			return nil
		}
	}
	return fmt.Errorf("%s is %+v, want an error with %q", unit, shown, text)
}

func wantGone(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is still there (%w)", path, err)
	}
	return nil
}
