package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/testbin"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// The tests in this file kill the client of an operation that the controller owns. The controller must carry on
// where it can, and the same command, from any client, must do the rest.

// killClientAt runs a command until it, or a plenumd that it runs, reaches a step. It then kills them both.
func killClientAt(t *testing.T, c *e2etest.Controller, step string, args ...string) {
	t.Helper()
	defer os.RemoveAll(wrench.Dir(c.Home))
	held := e2etest.Wrench(t, c.Home, step, "hold")
	killClientWhen(t, c, held.AwaitReached, args...)
}

// killClientWhen runs a command, and kills it and its children once await has returned.
func killClientWhen(t *testing.T, c *e2etest.Controller, await func(), args ...string) {
	t.Helper()
	var output strings.Builder
	cmd := c.Command(t.Context(), "plenum", args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	defer func() {
		killErr := syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		exit, _ := errors.AsType[*exec.ExitError](cmd.Wait())
		if killErr != nil || exit == nil || exit.Exited() {
			t.Fatalf("plenum %s ended before it was killed: %v\n%s", strings.Join(args, " "), killErr, &output)
		}
	}()
	await()
}

// wantMessage runs a command that must succeed, and must say the given text on its error output.
func wantMessage(t *testing.T, c *e2etest.Controller, text string, args ...string) {
	t.Helper()
	output, err := c.Command(t.Context(), "plenum", args...).CombinedOutput()
	if err != nil || !strings.Contains(string(output), text) {
		t.Fatalf("plenum %s: want success and %q, got %v\n%s", strings.Join(args, " "), text, err, output)
	}
}

// secondClient returns another home on this host, with a copy of the client's files.
func secondClient(t *testing.T, c *e2etest.Controller) *e2etest.Controller {
	other := c.For(t)
	other.Home = filepath.Join(c.Scratch, "second")
	must(t, os.Mkdir(other.Home, 0o700))
	for _, name := range []string{"controllers.yaml", "accounts.yaml", "models.yaml"} {
		data, err := os.ReadFile(filepath.Join(c.Home, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(other.Home, name), data, 0o600))
	}
	return other
}

// stopForGood ends an agent and its parent, so that nothing restarts the agent.
func stopForGood(t *testing.T, dataDir string) {
	parent, _, err := supervisor.Parent(dataDir)
	must(t, err)
	must(t, parent.Signal(syscall.SIGTERM))
	must(t, parent.Wait(t.Context()))
}

// wantNodeDirs checks which nodes, besides the first, have files in any of the homes.
func wantNodeDirs(t *testing.T, want int, clients ...*e2etest.Controller) {
	t.Helper()
	var dirs []string
	for _, c := range clients {
		found, _ := filepath.Glob(filepath.Join(c.Home, "nodes", "local", "*"))
		dirs = append(dirs, found...)
	}
	if len(dirs) != want {
		t.Fatalf("want %d directories of nodes, got %q", want, dirs)
	}
}

func TestEnableHAIsCarriedOnByAnyClient(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	other, first := secondClient(t, c), c.Agent("controller").DataDir

	// Node 1 is only invited, node 2 is admitted and never started, and node 3 runs.
	killClientAt(t, c, "after-ResizeCluster", "enable-ha")
	killClientWhen(t, c, e2etest.Wrench(t, first, "node-invited", "hold").AwaitReached, "enable-ha")
	must(t, os.RemoveAll(wrench.Dir(first)))
	killClientAt(t, other, "plenumd-written", "enable-ha")
	killClientAt(t, c, "plenumd-started", "enable-ha")
	wantNodeDirs(t, 1, c, other)

	// With no client left, and across a crash, the controller gives the votes.
	held := e2etest.Wrench(t, first, "promote-node", "hold")
	killClientWhen(t, other, held.AwaitReached, "enable-ha")
	crash := e2etest.Wrench(t, first, "record-node-promoted", "crash")
	held.Remove()
	crash.AwaitReached()
	c.AwaitNodes("0", "3", "4")
	wantMessage(t, c, `has 3 nodes`, "enable-ha")

	// Node 4 is in the other client's home.
	stopForGood(t, c.Agent("controller-4").DataDir)
	c.AwaitNodes("0", "3")
	replace := []string{"enable-ha", "--replace", "4"}
	held = e2etest.Wrench(t, first, "record-node-removed", "hold")
	killClientWhen(t, c, held.AwaitReached, replace...)
	held.Remove()
	killClientAt(t, other, "before-ForgetNodeHost", replace...)
	wantMessage(t, c, "Node 4 has already been removed", replace...)
	wantEqual(t, "the nodes", len(other.AwaitNodes("0", "3", "5")), 3)
	wantMessage(t, other, `has 3 nodes`, replace...)
	wantNodeDirs(t, 2, c, other)
}

func TestSeveralEnableHAAtOnce(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	other := secondClient(t, c)
	var runs sync.WaitGroup
	for _, client := range []*e2etest.Controller{c, c, other} {
		runs.Go(func() {
			if _, err := client.Try("enable-ha"); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	wantEqual(t, "the nodes", len(e2etest.JSON[[]params.NodeStatus](c, "nodes")), 3)
	wantNodeDirs(t, 2, c, other)

	// The client that destroys the controller has forgotten every node but the first.
	known, err := home.Home(c.Home).Controller("")
	must(t, err)
	known.HANodes = nil
	must(t, home.Home(c.Home).RecordNodes(known))
	c.Run("destroy-controller", "local", "--no-prompt")
	wantNodeDirs(t, 0, c, other)
}

func TestNodesOfTheReleasedClientAreHandedOver(t *testing.T) {
	t.Parallel()
	c := e2etest.New(t)
	oldClient := c.Using(releasedPrograms(t))
	newClient := c.Using(e2etest.WithVersion(t, testbin.LastRelease.Version))
	newClient.Bootstrap()
	other := secondClient(t, newClient)
	oldClient.Run("enable-ha")
	wantEqual(t, "the host that the controller knows", other.AwaitNodes("0", "1", "2")[2].Host, "")

	newClient.Run("nodes")
	hostname, err := os.Hostname()
	must(t, err)
	wantEqual(t, "the host that the controller knows", other.AwaitNodes("0", "1", "2")[2].Host, hostname)
	wantEqual(t, "node 2 for the other client", other.Agent("controller-2"), newClient.Agent("controller-2"))
	oldClient.Run("destroy-controller", "local", "--no-prompt")
	for _, name := range []string{"ssh", "plenum-controllers.yaml"} { // which the released client does not know
		must(t, os.RemoveAll(filepath.Join(c.Home, name)))
	}
}

func TestControllerEscalatesItsTeardownWithNoClient(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Do("deploy", c.Charm("stuck", "", `if [ $hook = stop ]; then pause forever; fi`))
	destroy := []string{"destroy-controller", "local", "--no-prompt", "--destroy-all-models", "--timeout", "1s"}
	killClientAt(t, c, "after-DestroyController", destroy...)
	e2etest.Eventually(t, func() error {
		if models := c.Run("models"); strings.Contains(models, "default") {
			return errors.New(models)
		}
		return nil
	})
	wantMessage(t, c, "is destroyed", destroy...)
}

func TestMigrateIsRunAgainAndOutlivesALostSource(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	migrate := []string{"migrate", "shop", "b"}
	held := s.hold("before-SUCCESS")
	for _, step := range []string{"before-Migrate", "after-Migrate", "after-WatchMigration"} {
		killClientAt(t, s.Controller, step, migrate...)
	}
	held.AwaitReached()
	s.Refuse("this copy is the only one", "complete-migration", "b:shop", "--discard", "--no-prompt")
	held.Remove()
	e2etest.Eventually(t, func() error {
		if s.has("a") {
			return errors.New("the source still has the model")
		}
		return nil
	})
	wantMessage(t, s.Controller, `is now on "b"`, migrate...)
	wantMessage(t, s.Controller, `has already moved to "b"`, migrate...)
	s.moved()
	s.wantWhole()

	// The source is lost at the commit point, before it has told the target or any agent.
	held = s.hold("after-VALIDATION")
	killClientWhen(t, s.Controller, held.AwaitReached, "migrate", "shop", "a")
	complete := []string{"complete-migration", "a:shop", "--no-prompt"}
	wantText(t, s.Run("models", "-c", "a"), "arriving", fmt.Sprintf("%q", "plenum complete-migration a:shop"))
	s.Refuse("the source still answers", complete...)
	stopForGood(t, s.dir("b"))
	must(t, os.RemoveAll(s.dir("b")))
	s.Refuse("plenum complete-migration a:shop", "migrate", "shop", "a")
	killClientAt(t, s.Controller, "after-CompleteArrival", complete...)
	wantMessage(t, s.Controller, `Model "shop" is on "a"`, complete...)
	s.moved()
	s.wantWorking()
	s.Run("destroy-controller", "b", "--no-prompt")
	s.wantWorking()
}
