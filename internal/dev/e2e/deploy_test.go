package e2e_test

import (
	"archive/zip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestDeployOutlivesItsController(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Do("deploy", greeter, "-n", "2", "--config", "greeting=1.10")
	for _, name := range []string{"greeter/0", "greeter/1"} {
		wantEqual(t, name, c.Unit(name).Workload, e2etest.State{Current: "active", Message: "1.10 from " + name})
	}
	wantEqual(t, "the uniter", c.Graph("greeter/0").Manifolds["uniter"].State, engine.Started)
	wantEqual(t, "the provisioner", c.Graph("model").Manifolds["provisioner"].State, engine.Started)
	metrics := c.Agent("machine-0").MetricsURL
	wantText(t, c.Get(metrics),
		`plenum_engine_manifold_starts_total{engine="greeter/0",manifold="uniter"} 1`,
		`plenum_api_connected{engine="machine-0"} 1`,
		`plenum_gate_open{engine="greeter/0",gate="upgrade-check-gate"} 1`,
		`plenum_leadership_claim_duration_seconds_count{engine="greeter/0"`,
		`plenum_migration_phase{engine="greeter/0",phase="NONE"} 1`,
		`plenum_log_records_dropped_total{engine="greeter/0"} 0`)

	resume := c.KillUntil("controller")
	awaitOutput(t, c, []string{"engine", "why", "greeter/0", "uniter"},
		"uniter is waiting", "because api-caller failed", "connection refused")
	wantText(t, c.Get(metrics), `plenum_api_connected{engine="greeter/0"} 0`)
	resume()

	c.Wait()
	c.Do("config", "greeter", "greeting=back")
	wantEqual(t, "the status", c.Unit("greeter/1").Workload.Message, "back from greeter/1")
	awaitOutput(t, c, wholeLog, "unit-greeter-0", "installing greeter/0", `"api-caller" failed`)

	c.Do("add-unit", "greeter", "--to", "0")
	wantEqual(t, "the new unit's machine", c.Unit("greeter/2").Machine, "0")
	c.Do("remove-unit", "greeter/2", "--no-prompt")
	if text := c.Get(metrics); strings.Contains(text, "greeter/2") {
		t.Errorf("a removed unit still has metrics:\n%s", text)
	}
	c.Run("destroy-controller", "local", "--no-prompt", "--destroy-all-models")
}

func TestHooksFromInstallToRemove(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Do("deploy", c.Charm("app", "", `
		if [ $hook = start ]; then setsid sleep 1000 >/dev/null 2>&1 & echo $! >"$scratch/workload"; fi`,
		e2etest.Files{"config.yaml": "options: {size: {type: int, default: 1}}"}))
	c.WantHooks("app/0", "install", "leader-elected", "config-changed", "start")
	wantEqual(t, "the status of a charm that sets none", c.Unit("app/0").Workload.Current, "unknown")
	workload := identify(t, c.Read("workload"))

	c.Do("config", "app", "size=2")
	c.WantHooks("app/0", "config-changed")
	c.Do("config", "app", "size=2")
	c.WantHooks("app/0")

	c.Kill("machine-0")
	c.Run("agents", "restart", c.Agent("machine-0").Name)
	c.Wait()
	wantEqual(t, "size", c.Exec("app/0", "config-get size"), "2")
	c.WantHooks("app/0")
	wantEqual(t, "whether the workload outlived its agent", workload.Running(), true)

	dir := c.Agent("machine-0").DataDir
	c.Do("remove-application", "app", "--no-prompt")
	c.WantHooks("app/0", "stop", "remove")
	wantEqual(t, "whether the workload outlived its machine", workload.Running(), false)
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the machine's directory is still there: %v", err)
	}
	wantEmpty(t, c)
}

func wantEmpty(t *testing.T, c *e2etest.Controller) {
	t.Helper()
	if status := c.Status(); len(status.Applications)+len(status.Machines) > 0 {
		t.Fatalf("the model has %+v", status)
	}
}

func TestBadInputCreatesNothing(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Refuse("no-such-charm", "deploy", "./no-such-charm")
	c.Refuse("not found in the offline hub", "deploy", "postgresql")
	c.Touch("bundle.yaml")
	c.Refuse("the bundle is empty", "deploy", filepath.Join(c.Scratch, "bundle.yaml"))
	c.Refuse("options.n.default", "deploy",
		c.Charm("odd", "", "", e2etest.Files{"config.yaml": "options: {n: {type: int, default: many}}"}))
	c.Refuse("metadata.yaml", "deploy", c.Charm("broken", "summary: [unclosed\n", ""))
	c.Refuse("block", "deploy", c.Charm("disk", "storage: {data: {type: block}}", ""))
	c.Refuse("Kubernetes", "deploy", c.Charm("pod", "containers: {app: {}}", ""))
	c.Refuse(`unknown option "colour"`, "deploy", greeter, "--config", "colour=red")
	c.Refuse("../outside", "deploy", archive(t, "metadata.yaml", "../outside"))
	c.Refuse("machine 7 not found", "deploy", greeter, "--to", "7")
	c.Refuse(`application "greeter" not found`, "add-unit", "greeter")
	wantEmpty(t, c)

	c.Do("deploy", greeter)
	c.Refuse("already exists", "deploy", greeter)
	c.Refuse(`unknown option "colour"`, "config", "greeter", "greeting=changed", "colour=red")
	wantEqual(t, "the greeting", c.Run("config", "greeter", "greeting"), "hello\n")
	c.Refuse("update-status-hook-interval", "model-config", "update-status-hook-interval=soon")
}

func archive(t *testing.T, entries ...string) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "bad.charm"))
	if err != nil {
		t.Fatal(err)
	}
	w := zip.NewWriter(file)
	for _, name := range entries {
		entry, _ := w.Create(name)
		_, _ = entry.Write([]byte("name: bad\n"))
	}
	if err := errors.Join(w.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func TestFailedBootstrapLeavesNothing(t *testing.T) {
	t.Parallel()
	c := e2etest.New(t)
	c.Refuse(`the provider "nimbus" is not supported`, "bootstrap", "nimbus")
	c.Touch("file")
	c.Refuse("cannot use local-dir", "bootstrap", "local", "--config", "allow-root=true",
		"--config", "local-dir="+filepath.Join(c.Scratch, "file"))
	c.Refuse("invalid api-port", "bootstrap", "local", "--config", "allow-root=true", "--config", "api-port=many")
	c.Refuse("failed to start", "bootstrap", "local", "--config", "allow-root=true",
		"--config", "api-port=0", "--config", "metrics-address=127.0.0.1:99999")
}

func TestDestroyWhileEverythingIsBroken(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Run("deploy", c.Charm("app", "", "pause never"))
	c.AwaitPause("never")
	c.Refuse("running install hook", "wait", "--timeout", "200ms")
	c.Kill("controller")
	c.Run("destroy-controller", "local", "--no-prompt", "--destroy-all-models", "--timeout", "1s")
}

func TestHungHookShowsEverywhere(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Run("deploy", c.Charm("app", "", `echo $$ >"$scratch/pid"; pause never`))
	c.AwaitPause("never")
	c.Run("add-unit", "app", "--to", "0")

	running := "running install hook (pid " + c.Read("pid") + "), for "
	awaitOutput(t, c, []string{"engine", "why"}, "app/0: uniter is started",
		running, "1 waiting for the machine lock: app/1")
	awaitOutput(t, c, []string{"engine", "why", "app/1"}, "waiting for the machine lock, held by app/0")
	wantText(t, c.Run("engine", "report", "app/0", "uniter"), running, "holder:", "waiters:")
	awaitOutput(t, c, []string{"status"}, "waiting for the machine lock")
	wantText(t, c.Get(c.Agent("machine-0").MetricsURL), `plenum_machine_lock_waiters{engine="machine-0"} 1`)

	c.Do("remove-application", "app", "--force")
	wantEmpty(t, c)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	script := exec.CommandContext(t.Context(), "bash", e2etest.Source("docs", "examples", "demo.sh"))
	script.Env = append(e2etest.New(t).Env(), "PATH="+e2etest.Binary("")+":"+os.Getenv("PATH"))
	output, err := script.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantText(t, string(output), "hello from greeter/1", "24 manifolds", `manifold="uniter"} 1`,
		"because api-caller failed", "uniter is started", `"demo" is destroyed`)
}
