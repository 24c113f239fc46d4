//go:build real

package lxd_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/promtest"
)

func testLogins(s site) {
	s.wantText(s.Run("engine", "why", "web/0", "uniter"), "uniter is started")
	s.wantEqual("the host's name", s.Run("ssh", "web/leader", "hostname"), s.machine("0").Container+"\n")
	s.Refuse(`install util-linux's program "script"`, "ssh", "--pty", "0", "tty") // busybox has none
	s.Run("scp", "0:/www/index.html", filepath.Join(s.Scratch, "page"))
	s.Run("scp", filepath.Join(s.Scratch, "page"), "web/0:/tmp/it's a copy")
	s.wantEqual("the copy", s.Exec("web/0", "cat /tmp/it*"), "hello")
}

// The client's input is empty, as in a script. The command outlasts it, and must not be hung up on.
func testForcedTerminal(s site) {
	s.wantText(s.Run("ssh", "--pty", "0", `cat; tty; echo "it's $(id -un)"`), "/dev/pts/", "it's root")
	s.wantText(s.Run("ssh", "--pty", "ubuntu@0", `tty; echo "it's $(id -un)"`), "/dev/pts/", "it's ubuntu")
	_, err := s.Try("ssh", "--pty", "0", "exit 7")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 {
		s.t.Fatalf("ssh ended with %v, want the command's status", err)
	}
}

func (s site) wantEngineWithNoController() {
	e2etest.Eventually(s.t, func() error { return contains(s.Run("engine", "why", "web/0", "uniter"), "api-caller") })
	s.wantText(s.Run("engine", "graph", "machine-0"), "unit-host")
}

func testMetrics(s site) {
	targets := filepath.Join(s.Scratch, "targets.json")
	if err := os.WriteFile(targets, []byte(s.Run("agents", "--format", "file-sd")), 0o600); err != nil {
		s.t.Fatal(err)
	}
	prometheus := promtest.Start(s.t, targets)
	prometheus.Await(fmt.Sprintf(
		`plenum_engine_manifold_state{instance="%s:9100", engine="web/0", manifold="uniter", state="started"}`,
		s.machine("0").Address))

	// The manual's other metrics are checked on a local controller, which lacks these workers.
	page, err := os.ReadFile(e2etest.Source("docs", "framework", "metrics.md"))
	if err != nil {
		s.t.Fatal(err)
	}
	var documented []string
	tableRow := regexp.MustCompile("(?m)^\\| `(plenum_(?:firewaller|instance_mutater)\\w+)[^|]*\\| (\\w+)")
	for _, row := range tableRow.FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, "# TYPE "+row[1]+" "+row[2])
	}
	scrape := s.Get(s.Agent("controller").MetricsURL)
	s.wantText(scrape, documented...)
	s.wantEqual("the number of documented metrics", fmt.Sprint(len(documented)),
		fmt.Sprint(strings.Count(scrape, "# TYPE plenum_firewaller")+strings.Count(scrape,
			"# TYPE plenum_instance_mutater")))
}

// The agent in a container reaches each controller over the model's bridge, and gets its binaries there.
func testMigrateAndUpgrade(s site) {
	const workloads = "pidof httpd"
	before, pids := s.machine("0"), s.Exec("web/0", workloads)
	s.Run("migrate", "shop", "other")
	s.Run("destroy-controller", "lxd", "--no-prompt", "--destroy-all-models")
	s.Do("expose", "web")
	s.wantEqual("the container", s.machine("0").Container, before.Container)
	s.wantEqual("what the target's firewaller has opened", s.reach("", before.Address), "8080 9090")

	const next = "9.0.0"
	s.Run("upgrade-controller", "--agent-binary", e2etest.Release(s.t, next))
	s.Do("upgrade-model")
	s.wantText(s.Exec("web/0", `readlink "$(command -v juju-log)"`), next)
	s.wantEqual("the workloads", s.Exec("web/0", workloads), pids)
}
