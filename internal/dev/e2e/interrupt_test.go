package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestInterruptedModelCommands(t *testing.T) {
	t.Parallel()
	scenarios := map[string]e2etest.Scenario{}
	for name, prepare := range modelCommands {
		scenarios[name] = inNewModels(prepare)
	}
	e2etest.Interruptions(t, 4, scenarios)
}

func TestInterruptedControllerCommands(t *testing.T) {
	t.Parallel()
	e2etest.Interruptions(t, 2, map[string]e2etest.Scenario{
		"bootstrap":             bootstrapping,
		"create-backup":         backingUp,
		"destroy-controller":    destroying(1, "--destroy-all-models"),
		"destroy-controller-ha": destroying(3),
		"restore-replace":       restoring(func(*testing.T, *e2etest.Controller) {}, "--replace"),
		"restore-replace-ha":    restoring(enableHA, "--replace"),
		"restore-lost":          restoring(loseController),
		"restore-over-empty":    restoring(loseAndBootstrap),
		"recover-controller":    recovering,
	})
}

// stage is a new, current model for one trial.
type stage struct {
	*e2etest.Controller
	t           *testing.T
	model       string
	charm, seed string
}

// modelCommand prepares a stage, and returns a command line and the check of its work.
type modelCommand func(s stage) (line []string, check func())

func inNewModels(prepare modelCommand) e2etest.Scenario {
	return func(t *testing.T) func() e2etest.Trial {
		s := stage{Controller: e2etest.Bootstrap(t), t: t}
		s.charm = s.Charm("app",
			"provides: {out: pipe}\nrequires: {in: pipe}\nresources: {seed: {type: file, filename: seed}}\n"+
				"storage: {data: {type: filesystem, multiple: {range: 0-}}}",
			`[ $hook != install ] || [ "$(config-get word)" != fail ]`,
			e2etest.Files{"config.yaml": "options: {word: {default: plain}}", "actions.yaml": "act: {}", "seed": "1"})
		s.seed = "seed=" + filepath.Join(s.charm, "seed")
		hub, count := kettleHub(t, s.Controller), 0
		return func() e2etest.Trial {
			count++
			s.model = fmt.Sprint("m", count)
			s.Run("add-model", s.model, "--config", "automatically-retry-hooks=false",
				"--config", "charmhub-url="+hub.URL)
			line, check := prepare(s)
			return e2etest.Trial{Controller: s.Controller, Args: line, Check: func() {
				check()
				wantNothingPending(t, s.Controller)
				if s.hasModel(s.model) {
					s.Run("destroy-model", s.model, "--no-prompt", "--force", "--no-wait")
				}
			}}
		}
	}
}

type modelList struct {
	Models []struct {
		Name string `json:"short-name"`
	}
}

func (s stage) hasModel(name string) bool {
	return strings.Contains(s.Run("models", "--format", "json"), `"admin/`+name+`"`)
}

func wantNothingPending(t *testing.T, c *e2etest.Controller) {
	t.Helper()
	for _, pattern := range []string{"pending/*/*", "controllers/.*", "nodes/*/.*"} {
		left, err := filepath.Glob(filepath.Join(c.Home, pattern))
		must(t, err)
		wantEqual(t, "what is left of the command", strings.Join(left, " "), "")
	}
}

func (s stage) deploy(name string, units int) {
	s.Run("deploy", s.charm, name, "-n", fmt.Sprint(units))
}

// settlesAt returns a check of how many applications, units and machines the settled model has.
func (s stage) settlesAt(applications, units, machines int) func() {
	return func() {
		s.Wait()
		status, got := s.Status(), 0
		for _, app := range status.Applications {
			got += len(app.Units)
		}
		wantEqual(s.t, "the number of applications, units and machines",
			[3]int{len(status.Applications), got, len(status.Machines)}, [3]int{applications, units, machines})
	}
}

// prints returns a check of how often a command's output has a text, once the model has settled.
func (s stage) prints(count int, text string, args ...string) func() {
	return func() {
		s.Wait()
		output := s.Run(args...)
		wantEqual(s.t, fmt.Sprintf("the count of %q in\n%s\n", text, output), strings.Count(output, text), count)
	}
}

// ranOnce returns a check that the unit app/0 has run a hook or action once from now on.
func (s stage) ranOnce(hook string) func() {
	s.Hooks("app/0")
	return func() {
		s.Wait()
		hooks := " " + strings.Join(s.Hooks("app/0"), "  ") + " "
		wantEqual(s.t, "the runs of "+hook+" among"+hooks, strings.Count(hooks, " "+hook+" "), 1)
	}
}

// offer offers an application of the model "default", which no trial changes otherwise.
func (s stage) offer() string {
	s.Run("deploy", "-m", "default", s.charm, "for-"+s.model, "-n", "0")
	s.Run("offer", "default.for-"+s.model+":out")
	return "default.for-" + s.model
}

const interruptedBundle = `
applications:
  a: {charm: %[1]q, num_units: 2, to: ["0", new], expose: true}
  b: {charm: %[1]q, num_units: 2, to: [a/1, "0"], options: {word: fancy}}
machines: {"0": {annotations: {rack: one}}}
relations: [["a:out", "b:in"]]
---
applications: {a: {offers: {shared: {endpoints: [out]}}}}`

var modelCommands = map[string]modelCommand{
	"add-model": func(s stage) ([]string, func()) {
		s.Run("destroy-model", s.model, "--no-prompt")
		return []string{"add-model", s.model}, s.prints(1, "local:admin/"+s.model, "switch")
	},
	"destroy-model": func(s stage) ([]string, func()) {
		s.deploy("app", 1)
		return []string{"destroy-model", s.model, "--no-prompt"}, func() {
			wantEqual(s.t, "whether the model exists", s.hasModel(s.model), false)
			wantEqual(s.t, "what is current", s.Run("switch"), "local\n")
		}
	},
	"deploy": func(s stage) ([]string, func()) {
		return []string{"deploy", s.charm, "--resource", s.seed}, func() {
			s.settlesAt(1, 1, 1)()
			wantText(s.t, s.Run("status", "--format", "json"), "local:app-0")
		}
	},
	"deploy-bundle": func(s stage) ([]string, func()) {
		path := filepath.Join(s.Scratch, "bundle.yaml")
		must(s.t, os.WriteFile(path, fmt.Appendf(nil, interruptedBundle, s.charm), 0o600))
		return []string{"deploy", path}, func() {
			s.settlesAt(2, 4, 2)()
			wantEqual(s.t, "the changes that are left", s.Run("deploy", path, "--dry-run"), "")
		}
	},
	"refresh": func(s stage) ([]string, func()) {
		s.deploy("app", 1)
		s.Wait()
		return []string{"refresh", "app", "--path", s.charm, "--resource", s.seed}, func() {
			s.Wait()
			wantText(s.t, s.Run("status", "--format", "json"), "local:app-1")
		}
	},
	"deploy-from-hub": func(s stage) ([]string, func()) {
		return []string{"deploy", "kettle"}, s.prints(2, "stable tea-1", "status") // the application and its one unit
	},
	"refresh-from-hub": func(s stage) ([]string, func()) {
		s.Do("deploy", "kettle", "app")
		return []string{"refresh", "app", "--channel", "edge"}, s.ranOnce("upgrade-charm")
	},
	"attach-resource": func(s stage) ([]string, func()) {
		s.deploy("app", 1)
		s.Wait()
		return []string{"attach-resource", "app", s.seed}, s.ranOnce("upgrade-charm")
	},
	"config": func(s stage) ([]string, func()) {
		s.deploy("app", 1)
		s.Wait()
		return []string{"config", "app", "word=fancy"}, s.ranOnce("config-changed")
	},
	"model-config": func(s stage) ([]string, func()) {
		return []string{"model-config", "logging-config=<root>=DEBUG"},
			s.prints(1, "DEBUG", "model-config", "logging-config")
	},
	"set-constraints": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		return []string{"set-constraints", "app", "cores=2"}, s.prints(1, "cores=2", "constraints", "app")
	},
	"expose": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		return []string{"expose", "app"}, s.prints(1, "exposed: true", "status", "--format", "yaml")
	},
	"unexpose": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		s.Run("expose", "app")
		return []string{"unexpose", "app"}, s.prints(0, "exposed: true", "status", "--format", "yaml")
	},
	"add-unit": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		return []string{"add-unit", "app"}, s.settlesAt(1, 1, 1)
	},
	"add-storage": func(s stage) ([]string, func()) {
		s.deploy("app", 1)
		return []string{"add-storage", "app/0", "data=2"}, s.prints(2, "attached", "storage")
	},
	"remove-storage": func(s stage) ([]string, func()) {
		s.Run("deploy", s.charm, "--storage", "data=2")
		return []string{"remove-storage", "data/0", "--force"}, s.prints(1, "data/", "storage")
	},
	"add-machine": func(s stage) ([]string, func()) {
		return []string{"add-machine", "-n", "2"}, s.settlesAt(0, 0, 2)
	},
	"remove-unit": func(s stage) ([]string, func()) {
		s.deploy("app", 1)
		return []string{"remove-unit", "app/0", "--force"}, s.settlesAt(1, 0, 0)
	},
	"remove-application": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		return []string{"remove-application", "app"}, s.settlesAt(0, 0, 0)
	},
	"remove-machine": func(s stage) ([]string, func()) {
		s.Run("add-machine")
		return []string{"remove-machine", "0", "--force"}, s.settlesAt(0, 0, 0)
	},
	"integrate": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		return []string{"integrate", "app:in", s.offer()}, s.prints(1, "app:in", "status", "--relations")
	},
	"remove-relation": func(s stage) ([]string, func()) {
		s.deploy("a", 0)
		s.deploy("b", 0)
		s.Run("integrate", "a:in", "b:out")
		return []string{"remove-relation", "a:in", "b:out"}, s.prints(0, "a:in", "status", "--relations")
	},
	"offer": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		return []string{"offer", "app:out"}, s.prints(1, s.model+".app", "offers")
	},
	"remove-offer": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		s.Run("offer", "app:out")
		return []string{"remove-offer", "app"}, s.prints(0, s.model+".app", "offers")
	},
	"consume": func(s stage) ([]string, func()) {
		url := s.offer()
		return []string{"consume", url}, s.prints(1, url, "status")
	},
	"remove-saas": func(s stage) ([]string, func()) {
		url := s.offer()
		s.Run("consume", url, "far")
		return []string{"remove-saas", "far"}, s.prints(0, url, "status")
	},
	"add-secret": func(s stage) ([]string, func()) {
		return []string{"add-secret", "login", "key=value"}, s.prints(1, "login", "secrets")
	},
	"update-secret": func(s stage) ([]string, func()) {
		s.Run("add-secret", "login", "key=value")
		return []string{"update-secret", "login", "key=other"}, s.prints(1, "revision: 2", "show-secret", "login")
	},
	"grant-secret": func(s stage) ([]string, func()) {
		s.deploy("app", 0)
		s.Run("add-secret", "login", "key=value")
		return []string{"grant-secret", "login", "app"}, s.prints(1, "application-app", "show-secret", "login")
	},
	"remove-secret": func(s stage) ([]string, func()) {
		s.Run("add-secret", "login", "key=value")
		return []string{"remove-secret", "login"}, s.prints(0, "login", "secrets")
	},
	"run": func(s stage) ([]string, func()) {
		s.deploy("app", 1)
		s.Wait()
		return []string{"run", "app/0", "act"}, s.ranOnce("act")
	},
	"exec": func(s stage) ([]string, func()) {
		s.deploy("app", 1)
		s.Wait()
		return []string{"exec", "--unit", "app/0", "echo ran >>runs"}, func() {
			wantEqual(s.t, "the runs", s.Exec("app/0", "cat runs"), "ran")
		}
	},
	"resolved": func(s stage) ([]string, func()) {
		s.Run("deploy", s.charm, "--config", "word=fail")
		s.Refuse("hook failed", "wait")
		return []string{"resolved", "app/0", "--no-retry"}, s.ranOnce("start")
	},
}

func bootstrapping(t *testing.T) func() e2etest.Trial {
	c := e2etest.New(t)
	args := []string{"bootstrap", "local", "--config", "api-port=0", "--config", "allow-root=true"}
	return func() e2etest.Trial {
		return e2etest.Trial{Controller: c, Args: args, Check: func() {
			wantNothingPending(t, c)
			c.Run("status")
			c.Run("destroy-controller", "local", "--no-prompt")
			c.WantNothingLeft()
		}}
	}
}

func destroying(nodes int, flags ...string) e2etest.Scenario {
	return func(t *testing.T) func() e2etest.Trial {
		c := e2etest.New(t)
		args := append([]string{"destroy-controller", "local", "--no-prompt"}, flags...)
		return func() e2etest.Trial {
			c.Bootstrap()
			if nodes > 1 {
				c.Run("enable-ha")
			} else {
				c.Do("add-machine")
			}
			return e2etest.Trial{Controller: c, Args: args, Check: c.WantNothingLeft}
		}
	}
}

func backingUp(t *testing.T) func() e2etest.Trial {
	c := e2etest.Bootstrap(t)
	return func() e2etest.Trial {
		dir := t.TempDir()
		file := filepath.Join(dir, "backup.zip")
		return e2etest.Trial{Controller: c, Args: []string{"create-backup", "--filename", file}, Check: func() {
			archive, err := backup.Open(file)
			must(t, err)
			archive.Close()
			entries, err := os.ReadDir(dir)
			must(t, err)
			wantEqual(t, "the number of files", len(entries), 1)
		}}
	}
}

// restoring restores a backup after prepare has run. The machine's agent and its data must survive every trial.
func restoring(prepare func(*testing.T, *e2etest.Controller), flags ...string) e2etest.Scenario {
	return func(t *testing.T) func() e2etest.Trial {
		c := e2etest.Bootstrap(t)
		c.Do("deploy", c.Charm("app", "", ""))
		c.Exec("app/0", "echo precious >data")
		machine, file := c.Agent("machine-0"), filepath.Join(c.Scratch, "backup.zip")
		c.Run("create-backup", "--filename", file)
		trial := e2etest.Trial{Controller: c, Args: append([]string{"restore-backup", file}, flags...)}
		trial.Check = func() {
			wantNothingPending(t, c)
			wantEqual(t, "the models", len(e2etest.JSON[modelList](c, "models").Models), 2)
			wantEqual(t, "the nodes", len(c.AwaitNodes("0")), 1)
			others, _ := filepath.Glob(filepath.Join(c.Home, "nodes", "*", "*"))
			wantEqual(t, "the other nodes' directories", len(others), 0)
			wantEqual(t, "the machine's process", c.Agent("machine-0").PID, machine.PID)
			c.Kill("machine-0") // or else so many restarts of the controller would make it back off for long
			wantEqual(t, "the unit's data", c.Exec("app/0", "cat data"), "precious")
			machine = c.Agent("machine-0")
		}
		if len(flags) > 0 {
			trial.Interrupted = func(signal syscall.Signal) {
				if signal == syscall.SIGKILL {
					return
				}
				awaitOutput(t, c, []string{"models"}, "default") // either controller runs
			}
		}
		return func() e2etest.Trial {
			if len(flags) > 0 {
				c.Run("add-model", "--no-switch", "later")
			}
			prepare(t, c)
			return trial
		}
	}
}

func enableHA(_ *testing.T, c *e2etest.Controller) { c.Run("enable-ha") }

func loseController(t *testing.T, c *e2etest.Controller) {
	dataDir := c.Agent("controller").DataDir
	shutDown(t, dataDir)
	must(t, os.RemoveAll(dataDir))
}

func loseFiles(t *testing.T, c *e2etest.Controller, names ...string) {
	for _, name := range names {
		must(t, os.Remove(filepath.Join(c.Home, name+".yaml")))
	}
}

func loseAndBootstrap(t *testing.T, c *e2etest.Controller) {
	loseController(t, c)
	loseFiles(t, c, "controllers", "accounts", "models")
	c.Bootstrap()
}

func recovering(t *testing.T) func() e2etest.Trial {
	c := e2etest.Bootstrap(t)
	return func() e2etest.Trial {
		loseFiles(t, c, "controllers", "accounts", "models")
		return e2etest.Trial{
			Controller: c, Args: []string{"recover-controller", "local", "--reset-password"},
			Check: func() { c.Run("status") },
		}
	}
}
