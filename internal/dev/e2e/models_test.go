package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

type modelInfo struct {
	UUID   string `json:"model-uuid"`
	Life   string
	Status struct{ Current, Message string }
}

func TestModelsComeAndGo(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t, "--config", "automatically-retry-hooks=false")
	show := func(name string) modelInfo { return e2etest.JSON[map[string]modelInfo](c, "show-model", name)[name] }
	wantGone := func(m modelInfo) {
		t.Helper()
		gone := func(path ...string) error {
			if _, err := os.Stat(filepath.Join(c.Home, filepath.Join(path...))); !os.IsNotExist(err) {
				return fmt.Errorf("%q is still there", path)
			}
			return nil
		}
		must(t, gone("machines", m.UUID))
		// The log goes just after the model.
		e2etest.Eventually(t, func() error { return gone("controllers", "local", "logs", m.UUID+".log") })
	}

	c.Run("add-model", "work", "--config", "colour=red")
	wantEqual(t, "the current model", c.Run("switch"), "local:admin/work\n")
	wantEqual(t, "a given setting", c.Run("model-config", "colour"), "red\n")
	wantEqual(t, "a setting from bootstrap", c.Run("model-config", "automatically-retry-hooks"), "false\n")
	c.Refuse(`model "work" already exists`, "add-model", "work")
	c.Refuse("invalid model name", "add-model", "Work")
	c.Refuse(`cloud "aws" not found`, "add-model", "other", "aws")
	c.Refuse("invalid update-status-hook-interval", "add-model",
		"other", "--config", "update-status-hook-interval=never")
	c.Refuse(`model "other" not found`, "switch", "other")
	c.Refuse("destroy the controller instead", "destroy-model", "controller", "--no-prompt")

	// Gracefully.
	c.Do("deploy", c.Charm("app", "storage: {data: {type: filesystem}}", ""))
	c.Hooks("app/0")
	work := show("work")
	c.Run("destroy-model", "work", "--no-prompt")
	c.WantHooks("app/0", "data-storage-detaching", "stop", "remove")
	wantGone(work)
	c.Refuse("no current model", "status")
	c.Refuse(`model "work" not found`, "destroy-model", "work", "--no-prompt")

	// By force, which takes over from a hook that hangs.
	c.Run("add-model", "work")
	c.Do("deploy", c.Charm("hangs", "", `[ $hook != stop ] || pause stop`))
	work = show("work")
	c.Run("destroy-model", "work", "--no-prompt", "--timeout", "0")
	c.AwaitPause("stop")
	c.Refuse("unit hangs/0: running stop hook", "destroy-model", "work",
		"--no-prompt", "--force", "--max-wait", "1h", "--timeout", "2s")
	status := show("work").Status
	if status.Current != "destroying" || !strings.Contains(status.Message, "unit hangs/0 (running stop hook)") {
		t.Errorf("the model's status is %+v", status)
	}
	c.Refuse("being destroyed", "deploy", c.Charm("late", "", ""))
	c.Run("destroy-model", "work", "--no-prompt", "--force", "--no-wait")
	wantGone(work)

	c.Run("switch", "default")
	c.Do("deploy", c.Charm("fails", "", `[ $hook != stop ]`))
	c.Refuse(`unit fails/0: hook failed: "stop"`, "destroy-model", "default", "--no-prompt")
	if models := c.Run("models"); !strings.Contains(models, "default*") || strings.Contains(models, "work") {
		t.Errorf("the models are:\n%s", models)
	}
}

func TestTeardownSaysWhy(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	e2etest.Wrench(t, c.Agent("controller").DataDir, "destroy-cloud", "fail")
	c.Refuse("undertaker: cannot delete what the model has in its cloud: wrench",
		"destroy-model", "default", "--no-prompt")
	wantText(t, c.Run("status"), "last error: cannot delete")
	said, err := c.Command(t.Context(), "plenum", "destroy-model",
		"default", "--no-prompt", "--force", "--no-wait").CombinedOutput()
	wantEqual(t, "the error", err, nil)
	wantText(t, string(said), "has left behind whatever else", "is destroyed")
}
