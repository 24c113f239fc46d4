package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// shop is a model with some of everything, on one of the controllers "a" and "b".
type shop struct {
	*e2etest.Controller
	t         *testing.T
	at, other string
	machines  []string // their data directories
	facts     string   // as they were at first
	changes   int
}

var shopUnits = []string{"db/0", "db/1", "web/0"}

func newShop(t *testing.T) *shop {
	c := e2etest.Bootstrap(t, "a")
	c.Bootstrap("b", "--no-switch")
	return deployShop(t, c)
}

// deployShop makes the model on the current controller, which is "a".
func deployShop(t *testing.T, c *e2etest.Controller) *shop {
	c.Run("add-model", "shop")
	seed := filepath.Join(c.Scratch, "seed.txt")
	if err := os.WriteFile(seed, []byte("the seed"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Run("deploy",
		c.Charm("db", "provides: {sql: sql}\nresources: {seed: {type: file, filename: seed.txt}}", `case $hook in
		install) state-set born=$$; juju-log "installed at first" ;;
		start) setsid sleep 9999 >/dev/null 2>&1 & echo $! >workload.pid ;;
		leader-elected) leader-set elected=$$
		[ "$(secret-ids)" ] || secret-add --label root password=hunter-the-second ;;
		sql-relation-joined) if [ $(is-leader) = True ]; then
			secret-grant secret:$(secret-ids); relation-set --app uri=secret:$(secret-ids); fi ;;
		esac`), "-n", "2", "--resource", "seed="+seed)
	c.Run("deploy", c.Charm("web", "requires: {sql: sql}",
		`if [ -e "$scratch/slow" ]; then rm "$scratch/slow"; pause slow-hook; fi`,
		e2etest.Files{
			"config.yaml": "options: {title: {type: string}, n: {type: int}}",
		}), "--to", "0", "--config", "title=Shop")
	c.Do("integrate", "web", "db")

	machines := []string{c.Agent("machine-0").DataDir, c.Agent("machine-1").DataDir}
	s := &shop{Controller: c, t: t, at: "a", other: "b", machines: machines}
	s.facts = s.readFacts()
	for _, unit := range shopUnits {
		c.Hooks(unit)
	}
	return s
}

func (s *shop) dir(controller string) string { return filepath.Join(s.Home, "controllers", controller) }

// readFacts asks the units for all that must survive a migration.
func (s *shop) readFacts() string {
	s.t.Helper()
	const db = `kill -0 $(cat workload.pid) && cat workload.pid && state-get born && is-leader && leader-get elected`
	return s.Exec("db/0", db) + "\n" + s.Exec("db/1", db) + "\n" +
		s.Exec("web/0",
			`config-get title && secret-get $(relation-get -r $(relation-ids sql) --app uri db) password | cksum`)
}

func (s *shop) has(controller string) bool {
	return strings.Contains(s.Run("models", "-c", controller), "shop")
}

// moved records that the model is now on the other controller.
func (s *shop) moved() {
	s.at, s.other = s.other, s.at
	s.Run("switch", s.at+":shop")
}

// wantWorking checks that the units have kept their data and workloads, and run a hook only for a change.
func (s *shop) wantWorking() {
	s.t.Helper()
	s.changes++
	s.Do("config", "web", "n="+strconv.Itoa(s.changes))
	s.WantHooks("web/0", "config-changed")
	s.WantHooks("db/0")
	s.WantHooks("db/1")
	wantEqual(s.t, "what the units know", s.readFacts(), s.facts)
}

// wantWhole checks that one controller has the model, with all that it had and every agent.
func (s *shop) wantWhole() {
	s.t.Helper()
	s.wantWorking()
	wantEqual(s.t, "whether the other controller has the model", s.has(s.other), false)

	want := s.config(s.dir(s.at))
	confs, _ := filepath.Glob(filepath.Join(filepath.Dir(s.machines[0]), "machine-*", "units", "*", agent.ConfigFile))
	dirs := slices.Clone(s.machines)
	for _, path := range confs {
		dirs = append(dirs, filepath.Dir(path))
	}
	wantEqual(s.t, "the number of agents", len(dirs), len(s.machines)+len(shopUnits))
	for _, dir := range dirs {
		if got := s.config(dir); got.ControllerUUID != want.ControllerUUID || got.CACert != want.CACert {
			s.t.Fatalf("%s belongs to the controller at %v", got.Tag, got.APIAddresses)
		}
	}
}

func (s *shop) config(dir string) agent.Config {
	s.t.Helper()
	a, err := agent.Open(dir)
	if err != nil {
		s.t.Fatal(err)
	}
	return a.Config()
}

// start begins a migration to the other controller. The result is how the command ends.
func (s *shop) start(args ...string) (result func() error) {
	ended := make(chan error, 1)
	go func() {
		_, err := s.Try(append([]string{"migrate", s.at + ":shop", s.other}, args...)...)
		ended <- err
	}()
	return func() error { return <-ended }
}

// hold stops the source at a point of the wrench, once a migration gets there.
func (s *shop) hold(point string) e2etest.Fault {
	return e2etest.Wrench(s.t, s.dir(s.at), "migration-"+point, "hold")
}

func wantFailure(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got %v, want an error with %q", err, text)
		}
	}
}

func TestMigrate(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, step := range []func(*shop){
		(*shop).refusals, (*shop).aborts, (*shop).standsStill, (*shop).straggler, (*shop).outlivesItsSource,
	} {
		step(s)
	}
}

func (s *shop) refusals() {
	s.Refuse(`has a model called "default" already`, "migrate", "default", "b")
	s.Refuse("own model cannot be migrated", "migrate", "controller", "b")
	s.Refuse("on that controller already", "migrate", "shop", "a")
	s.Refuse(`controller "c" not found`, "migrate", "shop", "c")
	s.Refuse(`model "nope" not found`, "migrate", "nope", "b")
	wantEqual(s.t, "the phases of a dry run", s.Run("migrate", "shop", "b", "--dry-run"), "")

	resume := s.KillUntil("machine-1")
	e2etest.Eventually(s.t, func() error {
		_, err := s.Try("migrate", "shop", "b", "--dry-run")
		if !strings.Contains(fmt.Sprint(err), "the agent of machine 1 is not connected") {
			return fmt.Errorf("a dry run with an agent down gave %w", err)
		}
		return nil
	})
	resume()
	s.Wait()
}

func (s *shop) aborts() {
	fault := e2etest.Wrench(s.t, s.machines[1], "migration-validate", "fail")
	wantFailure(s.t, s.start()(), "aborted in VALIDATION: ", "1: wrench in the works", `stays on "a"`)
	fault.Remove()

	fault = e2etest.Wrench(s.t, s.machines[1], "migration-before-report-QUIESCE", "hold")
	wantFailure(s.t, s.start("--timeout", "1s")(),
		"aborted in QUIESCE: no report within 1s from ", "machine 1", "unit db/1")
	fault.Remove()

	s.wantNameFree()
	s.wantWhole()
}

// standsStill moves the model to b, with a hook in the way.
func (s *shop) standsStill() {
	s.Touch("slow")
	s.Run("config", "web", "n=-1")
	s.AwaitPause("slow-hook")
	awaitOutput(s.t, s.Controller, []string{"status", "web/0"}, "executing")
	s.Refuse("unit web/0: running config-changed hook", "migrate", "shop", "b", "--timeout", "1ms")
	held := s.hold("before-VALIDATION")
	result := s.start()
	s.Touch("slow-hook")
	held.AwaitReached()

	s.Refuse("frozen", "config", "web", "title=Other")
	s.Refuse("frozen", "add-unit", "db")
	s.Refuse("it is migrating, in the phase VALIDATION", "wait", "--timeout", "0s")
	s.Refuse("is being migrated to this controller", "add-model", "-c", "b", "shop")
	s.Refuse(`"shop" is migrating from it`, "destroy-controller", "a", "--no-prompt", "--destroy-all-models")
	s.Refuse(`"shop" is migrating to it`, "destroy-controller", "b", "--no-prompt", "--destroy-all-models")
	for agent, manifold := range map[string]string{"model": "provisioner", "machine-0": "deployer", "web/0": "uniter"} {
		why, err := s.Try("engine", "why", agent, manifold)
		if !strings.Contains(why, "flag migration-inactive-flag is false") {
			s.t.Fatalf("why %s of %s is not running: %s %v", manifold, agent, why, err)
		}
	}
	s.WantHooks("web/0", "config-changed")
	held.Remove()
	if err := result(); err != nil {
		s.t.Fatal(err)
	}

	wantEqual(s.t, "the current model", strings.TrimSpace(s.Run("switch")), "b:admin/shop")
	s.moved()
	s.wantWhole()
	wantEqual(s.t, "the title, by way of the redirect",
		strings.TrimSpace(s.Run("config", "-m", "a:shop", "web", "title")), "Shop")
	wantEqual(s.t, "old lines in the log",
		strings.Count(s.Run("debug-log", "--replay", "--no-tail"), "installed at first"), 2)
	wantNowhere(s.t, s.dir("b"), "hunter-the-second")
}

// straggler moves the model back to a, while a machine is down from its last report to the end.
func (s *shop) straggler() {
	held := s.hold("after-VALIDATION")
	result := s.start("--timeout", "5s")
	held.AwaitReached()
	resume := s.KillUntil("machine-1")
	held.Remove()
	if err := result(); err != nil {
		s.t.Fatal(err)
	}
	wantEqual(s.t, "the controller of the machine that is down",
		s.config(s.machines[1]).CACert, s.config(s.dir("b")).CACert)
	resume()
	s.moved()
	s.wantWhole()
}

func (s *shop) outlivesItsSource() {
	var phases []string
	for line := range strings.Lines(s.Run("migrate", "shop", "b")) {
		phases = append(phases, strings.Fields(line)[0])
	}
	wantEqual(s.t, "the phases", strings.Join(phases, " "), "QUIESCE IMPORT VALIDATION SUCCESS LOGTRANSFER REAP DONE")
	s.Run("destroy-controller", "a", "--no-prompt")
	s.Wait()
	wantEqual(s.t, "what the units know", s.readFacts(), s.facts)

	// A new machine needs the charm and the resource, and an old one is the target's to stop.
	s.Do("add-unit", "db")
	wantEqual(s.t, "the resource", s.Exec("db/2", `cat "$(resource-get seed)"`), "the seed")
	workload, _ := strconv.Atoi(s.Exec("db/1", "cat workload.pid"))
	s.Do("remove-unit", "db/1", "--no-prompt")
	wantEqual[error](s.t, "a signal to the removed unit's workload", syscall.Kill(workload, 0), syscall.ESRCH)
}
