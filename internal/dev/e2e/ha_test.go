package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

type haTest struct {
	*e2etest.Controller
	t     *testing.T
	facts string // of db/0, from before there were three nodes
}

// TestHighAvailability takes a controller from one node to three on this host, and back.
func TestHighAvailability(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	t.Cleanup(func() { // the harness knows only of the first node
		if t.Failed() {
			logs, _ := filepath.Glob(filepath.Join(c.Home, "nodes", "*", "*", "agent.log"))
			for _, path := range logs {
				text, _ := os.ReadFile(path)
				t.Logf("%s:\n%s", path, text[max(0, len(text)-8<<10):])
			}
		}
		if _, err := os.Stat(filepath.Join(c.Home, "controllers", "local")); err != nil {
			c.Run("destroy-controller", "local", "--no-prompt", "--destroy-all-models", "--force")
		}
	})
	h := &haTest{Controller: c, t: t}
	for _, stage := range []struct {
		name string
		run  func()
	}{
		{"grow", h.grow},
		{"replace the credentials", h.replaceCredentials},
		{"upload to a majority", h.upload},
		{"take in a model", h.migrate},
		{"lose a node", h.loseNode},
		{"upgrade", h.upgrade},
		{"lose the quorum", h.loseQuorum},
	} {
		if !t.Run(stage.name, func(t *testing.T) {
			h.t, h.Controller = t, c.For(t)
			stage.run()
			wantEqual(t, "what db/0 knows", h.readFacts(), h.facts)
		}) {
			return
		}
	}
}

func (h *haTest) readFacts() string {
	return h.Exec("db/0", `kill -0 $(cat workload.pid) && cat workload.pid &&
		secret-get secret:$(secret-ids) password && cat "$(resource-get seed)"`)
}

func (h *haTest) file(text string) (path, sum string) {
	path = filepath.Join(h.t.TempDir(), "seed.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		h.t.Fatal(err)
	}
	return path, fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

// copies counts the nodes that have a blob.
func (h *haTest) copies(sum string) int {
	first, _ := filepath.Glob(filepath.Join(h.Home, "controllers", "local", "blobs", sum))
	others, _ := filepath.Glob(filepath.Join(h.Home, "nodes", "local", "*", "blobs", sum))
	return len(first) + len(others)
}

func (h *haTest) awaitAddresses(nodes []params.NodeStatus) {
	var want []string
	for _, n := range nodes {
		want = append(want, n.Addresses...)
	}
	machine := h.Agent("machine-0").DataDir
	e2etest.Eventually(h.t, func() error {
		for _, dir := range []string{machine, filepath.Join(machine, "units", "unit-db-0")} {
			if a, err := agent.Open(dir); err != nil {
				return err
			} else if got := a.Config().APIAddresses; !slices.Equal(got, want) {
				return fmt.Errorf("%s knows %v, want %v", dir, got, want)
			}
		}
		return nil
	})
}

func (h *haTest) grow() {
	seed, sum := h.file("the seed")
	h.Do("deploy",
		h.Charm("db", "provides: {sql: sql}\nresources: {seed: {type: file, filename: seed.txt}}", `case $hook in
		start) setsid sleep 9999 >/dev/null 2>&1 & echo $! >workload.pid ;;
		leader-elected) [ "$(secret-ids)" ] || secret-add password=hunter-the-second ;;
		esac`), "--resource", "seed="+seed)
	h.facts = h.readFacts()
	h.Run("offer", "db:sql")
	h.Run("deploy", "-m", "controller", h.Charm("client", "requires: {sql: sql}", ""))
	h.Run("integrate", "-m", "controller", "client", "admin/default.db")
	h.Run("wait", "-m", "controller")

	h.Refuse("3 or 5 nodes", "enable-ha", "-n", "2")
	h.Refuse("expected 2, got 1", "enable-ha", "--to", "a.invalid")
	h.Refuse("so its nodes must be too", "enable-ha", "--to", "a.invalid,b.invalid")
	h.Refuse(`no node "7"`, "enable-ha", "--replace", "7")

	// It stands in for a host that fails once it has been invited.
	broken := filepath.Join(h.t.TempDir(), "plenumd")
	if err := os.WriteFile(broken, []byte("#!/bin/sh\necho no such luck >&2; exit 1"), 0o700); err != nil {
		h.t.Fatal(err)
	}
	h.Refuse("cannot add node 1: no such luck", "enable-ha", "--agent-binary", broken)
	h.AwaitNodes("0")

	h.Run("enable-ha")
	wantEqual(h.t, "the copies of an earlier blob", h.copies(sum), 3)
	h.awaitAddresses(h.AwaitNodes("0", "2", "3"))
	h.Run("enable-ha") // which has nothing to do
	h.Refuse("node 2: it is up", "enable-ha", "--replace", "2")
	wantText(h.t, h.Run("agents"), "controller-2", "controller-3")
	h.Wait()
}

// replaceCredentials comes early, so that the later stages restart and replace nodes that have the new credentials.
func (h *haTest) replaceCredentials() {
	nodes := h.AwaitNodes("0", "2", "3")
	renewCertificates(h.t, h.Controller, nodes)
	changePassword(h.t, h.Controller, nodes)
}

func (h *haTest) upload() {
	seed, sum := h.file("another seed")
	h.Run("deploy", h.Charm("web", "resources: {seed: {type: file, filename: seed.txt}}", "juju-log heard-by-all"),
		"--to", "0", "--resource", "seed="+seed)
	if copies := h.copies(sum); copies < 2 {
		h.t.Fatalf("the upload was acknowledged with %d copies", copies)
	}
	h.Wait()
	awaitOutput(h.t, h.Controller, wholeLog, "heard-by-all")
}

func (h *haTest) migrate() {
	h.Bootstrap("old", "--no-switch")
	h.Run("add-model", "-c", "old", "--no-switch", "shop")
	h.Run("deploy", "-m", "old:shop", h.Charm("till", "", ""))
	h.Run("wait", "-m", "old:shop")
	h.Run("migrate", "old:shop", "local")
	h.Run("destroy-controller", "old", "--no-prompt", "--destroy-all-models")
	h.Run("wait", "-m", "local:shop")
}

func (h *haTest) loseNode() {
	h.KillUntil("controller")
	h.AwaitNodes("2", "3")
	h.Do("deploy", h.Charm("late", "", ""))
	h.Run("wait", "-m", "shop")
	// This goes to a consumer that at first knew only the lost node.
	h.Exec("db/0", "relation-set -r $(relation-ids sql) over=another-node")
	awaitOutput(h.t, h.Controller, []string{"show-unit", "-m", "controller", "client/0"}, "another-node")
	wantText(h.t, h.Run(wholeLog...), "heard-by-all")
	wantEqual(h.t, "the provisioner", string(h.Graph("model").Manifolds["provisioner"].State), "started")
	h.Refuse("node 0 is down", "upgrade-controller", "--agent-binary", h.laterStub())
}

// laterStub gives its version, which is as far as a refused upgrade gets.
func (h *haTest) laterStub() string {
	path := filepath.Join(h.t.TempDir(), "plenumd")
	if err := os.WriteFile(path, []byte("#!/bin/sh\necho plenumd version "+nextVersion), 0o700); err != nil {
		h.t.Fatal(err)
	}
	return path
}

func (h *haTest) upgrade() {
	h.AwaitNodes("0", "2", "3")
	h.Run("upgrade-controller", "--agent-binary", e2etest.Release(h.t, nextVersion))
	for _, n := range h.AwaitNodes("0", "2", "3") {
		wantEqual(h.t, "the version of node "+n.ID, n.Version, nextVersion)
	}
	h.Wait()

	h.stop("controller")
	h.AwaitNodes("2", "3")
	h.Run("enable-ha", "--replace", "0")
	nodes := h.AwaitNodes("2", "3", "4")
	wantEqual(h.t, "the nodes", len(nodes), 3)
	_, sum := h.file("the seed")
	wantEqual(h.t, "the copies of the first blob", h.copies(sum), 3)
	h.awaitAddresses(nodes)
	h.Wait()
}

// stop ends a node and its parent, as a reboot would.
func (h *haTest) stop(name string) { stopForGood(h.t, h.Agent(name).DataDir) }

func (h *haTest) loseQuorum() {
	backup := filepath.Join(h.Scratch, "backup.zip")
	h.Run("create-backup", "--filename", backup)
	next := filepath.Join(h.t.TempDir(), "plenumd")
	if err := files.CopyProgram(supervisor.Binary(h.Agent("controller-4").DataDir, "plenumd"), next); err != nil {
		h.t.Fatal(err)
	}

	h.stop("controller-2")
	h.stop("controller-3")
	h.Refuse("the controller has no quorum", "add-machine")
	h.Refuse("not running or not reachable: controller-2, controller-3", "status")
	workload, _, _ := strings.Cut(h.facts, "\n")
	if _, err := os.Stat("/proc/" + workload); err != nil {
		h.t.Fatalf("the workload has ended: %v", err)
	}
	h.Run("start-controller")
	h.AwaitNodes("2", "3", "4")
	h.Wait()
	wantEqual(h.t, "the machines", len(h.Status().Machines), 2)

	h.Refuse("still running", "restore-backup", backup)
	h.Refuse("the backup's version or later", "restore-backup", backup, "--replace")
	h.AwaitNodes("2", "3", "4")
	h.Run("restore-backup", backup, "--replace", "--agent-binary", next)
	nodes := h.AwaitNodes("0")
	wantEqual(h.t, "the nodes", len(nodes), 1)
	h.awaitAddresses(nodes)
	h.Wait()
}
