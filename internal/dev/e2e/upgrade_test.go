package e2e_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

const nextVersion = "9.0.0"

// servingCharm starts a workload that answers each line on one named pipe with its pid on another.
const servingCharm = `
	[ $hook = start ] || exit 0
	pipe="$scratch/$(echo $JUJU_UNIT_NAME | tr / -)"
	mkfifo "$pipe.in" "$pipe.out"
	setsid sh -c 'while read -r _ <"$0.in"; do echo $$ >"$0.out"; done' "$pipe" >/dev/null 2>&1 </dev/null &`

type upgradeTest struct {
	*e2etest.Controller
	t    *testing.T
	next string // the path of the later plenumd
	pids []string

	mendDownload, resumeAbsent func()
}

// TestUpgrade takes one controller and its model through every way that an upgrade can go.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	u := &upgradeTest{t: t, next: e2etest.Release(t, nextVersion), Controller: e2etest.Bootstrap(t)}
	u.Run("deploy", u.Charm("app", "", servingCharm))
	u.Run("add-unit", "app", "--to", "0")
	u.Do("add-unit", "app")
	u.pids = u.askWorkloads()
	for _, unit := range []string{"app/0", "app/1", "app/2"} {
		u.Hooks(unit)
	}
	for _, stage := range []func(){
		u.brokenControllerIsRolledBack, u.failedStepHoldsTheController,
		u.downgradeIsRefused, u.newMachineRunsItsModelsVersion,
		u.corruptDownloadChangesNothing, u.brokenAgentIsRolledBack, u.failedStepHoldsTheHooks, u.absentAgentCatchesUp,
	} {
		stage()
		if pids := u.askWorkloads(); !slices.Equal(pids, u.pids) {
			t.Fatalf("the workloads were %v, and are %v", u.pids, pids)
		}
	}
}

func (u *upgradeTest) askWorkloads() (pids []string) {
	for _, pipe := range []string{"app-0", "app-1", "app-2"} {
		u.write(filepath.Join(u.Scratch, pipe+".in"), "\n")
		pids = append(pids, u.Read(pipe+".out"))
	}
	return pids
}

func (u *upgradeTest) write(path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		u.t.Fatal(err)
	}
}

func (u *upgradeTest) wantStates(controller, model params.UpgradeState) {
	u.t.Helper()
	shown := e2etest.JSON[map[string]params.Upgrade](u.Controller, "show-upgrade")
	wantEqual(u.t, "the controller's upgrade", shown["controller"].State, controller)
	wantEqual(u.t, "the model's upgrade", shown["model"].State, model)
}

func (u *upgradeTest) wantVersion(machine, want string) {
	u.t.Helper()
	type status struct {
		Machines map[string]struct {
			Agent struct{ Version string } `json:"juju-status"`
		}
	}
	wantEqual(u.t, "the version of machine "+machine,
		e2etest.JSON[status](u.Controller, "status").Machines[machine].Agent.Version, want)
}

// brokenRelease knows its version, and nothing else.
func (u *upgradeTest) brokenRelease() string {
	path := filepath.Join(u.t.TempDir(), "plenumd")
	u.write(path,
		"#!/bin/sh\n[ $1 = --version ] && exec echo plenumd version "+nextVersion+"\necho no such luck >&2; exit 2")
	return path
}

func (u *upgradeTest) brokenControllerIsRolledBack() {
	u.Run("upgrade-controller", "--agent-binary", u.next, "--dry-run")
	u.wantStates(params.UpgradeDone, params.UpgradeDone)
	why := "it was rolled back to " + version.Current + ": the new plenumd exited with status 2: no such luck"
	u.Refuse(why, "upgrade-controller", "--agent-binary", u.brokenRelease())
	wantText(u.t, u.Run("status"), why)
	u.wantStates(params.UpgradeFailed, params.UpgradeDone)
	u.Wait()
}

func (u *upgradeTest) failedStepHoldsTheController() {
	e2etest.Wrench(u.t, u.Agent("controller").DataDir, "upgrade-steps-controller", "fail")
	u.Refuse("wrench in the works", "upgrade-controller", "--agent-binary", u.next)
	wantText(u.t, u.Run("status"), "controller: cannot upgrade from "+version.Current)
	u.Refuse("has not finished", "add-unit", "app")
	awaitOutput(u.t, u.Controller, []string{"engine", "why", "model", "migration-fortress"},
		"gate upgrade-steps-gate is shut")

	// The retry loses its client twice, and the controller crashes before it has upgraded its own model.
	dir, retry := u.Agent("controller").DataDir, []string{"upgrade-controller", "--agent-binary", u.next}
	fault := e2etest.Wrench(u.t, dir, "upgrade-steps-controller", "hold")
	killClientAt(u.t, u.Controller, "after-UpgradeController.2", retry...)
	killClientAt(u.t, u.Controller, "after-ControllerUpgrade", retry...)
	crash := e2etest.Wrench(u.t, dir, "upgrade-controller-model", "crash")
	fault.Remove()
	crash.AwaitReached()
	awaitOutput(u.t, u.Controller, []string{"show-upgrade", "-m", "controller"},
		"Model controller, version "+nextVersion+": done")
	wantMessage(u.t, u.Controller, "already runs version "+nextVersion, retry...)
	u.Wait()
	u.wantStates(params.UpgradeDone, params.UpgradeDone)
	u.wantVersion("0", version.Current)
}

func (u *upgradeTest) downgradeIsRefused() {
	u.Refuse("cannot downgrade the controller from "+nextVersion+" to "+version.Current, "upgrade-controller")
	u.Refuse("is not a plenumd", "upgrade-controller", "--agent-binary", e2etest.Binary("plenum"))
}

func (u *upgradeTest) newMachineRunsItsModelsVersion() {
	u.Do("deploy", u.Charm("late", "", ""))
	u.wantVersion("2", version.Current)
	u.Do("remove-application", "late", "--no-prompt")
}

// spoil makes the controller's copy of the next plenumd differ from its record.
func (u *upgradeTest) spoil() (mend func()) {
	whole, err := os.ReadFile(u.next)
	if err != nil {
		u.t.Fatal(err)
	}
	blob := filepath.Join(u.Agent("controller").DataDir, "blobs", fmt.Sprintf("%x", sha256.Sum256(whole)))
	u.write(blob, "rot")
	return func() {
		u.write(blob+".whole", string(whole))
		if err := os.Rename(blob+".whole", blob); err != nil {
			u.t.Fatal(err)
		}
	}
}

func (u *upgradeTest) corruptDownloadChangesNothing() {
	before := u.Agent("machine-0")
	u.resumeAbsent, u.mendDownload = u.KillUntil("machine-1"), u.spoil()
	u.Refuse("machine 0: cannot upgrade to "+nextVersion+
		": cannot fetch plenumd "+nextVersion+": the download is corrupt", "upgrade-model")
	u.wantStates(params.UpgradeDone, params.UpgradeFailed)
	wantEqual(u.t, "the agent", u.Agent("machine-0"), before)
	wantEqual(u.t, "a command's output", u.Exec("app/0", "echo up"), "up")
}

// The new binary works, but not on this machine: it dies each time before it has logged in.
func (u *upgradeTest) brokenAgentIsRolledBack() {
	fault := e2etest.Wrench(u.t, u.Agent("machine-0").DataDir, "start-"+nextVersion, "fail")
	defer fault.Remove()
	u.mendDownload()
	awaitOutput(u.t, u.Controller, []string{"status"}, "it was rolled back to "+version.Current, "wrench in the works")
	u.Refuse("rolled back", "wait")
	u.wantVersion("0", version.Current)
	wantEqual(u.t, "a command's output", u.Exec("app/1", "echo up"), "up")
}

func (u *upgradeTest) failedStepHoldsTheHooks() {
	fault := e2etest.Wrench(u.t, u.Agent("machine-0").DataDir, "upgrade-steps-unit", "fail")
	u.Refuse("wrench in the works", "upgrade-model")
	u.wantVersion("0", nextVersion)
	for _, unit := range []string{"app/0", "app/1"} {
		e2etest.Eventually(u.t, func() error { return contains(u.Unit(unit).Workload.Message, "wrench in the works") })
		awaitOutput(u.t, u.Controller, []string{"engine", "why", unit, "uniter"}, "gate upgrade-steps-gate is shut")
	}

	fault.Remove()
	u.Refuse("machine 1: it has yet to upgrade", "upgrade-model", "--timeout", "0")
	e2etest.Eventually(u.t, func() error {
		if shown := u.Run("show-upgrade"); strings.Contains(shown, "app/0") || strings.Contains(shown, "app/1") {
			return errors.New(shown)
		}
		return nil
	})
	u.wantStates(params.UpgradeDone, params.UpgradeRunning)
}

func (u *upgradeTest) absentAgentCatchesUp() {
	killClientAt(u.t, u.Controller, "after-UpgradeModel", "upgrade-model")
	u.resumeAbsent()
	u.Wait()
	wantMessage(u.t, u.Controller, "runs version "+nextVersion, "upgrade-model")
	u.wantStates(params.UpgradeDone, params.UpgradeDone)
	u.wantVersion("1", nextVersion)
	for _, unit := range []string{"app/0", "app/1", "app/2"} {
		wantText(u.t, u.Exec(unit, `readlink "$(command -v juju-log)"`),
			filepath.Join("versions", nextVersion, "plenum-hook"))
		u.WantHooks(unit)
	}

	// It stays upgraded, and so do new machines.
	u.Kill("machine-0")
	u.Do("deploy", u.Charm("later", "", ""))
	u.wantVersion("0", nextVersion)
	u.wantVersion("3", nextVersion)
}
