//go:build real

package lxd_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm/pylock"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

const charmhelpersWheel = "charmhelpers-1.2.1-py3-none-any.whl"

// prepareDatabase puts in dir what testDatabase needs, since that has no network: the charm's repository, a cache that
// has Poetry, and wheels beside the apt repository.
func prepareDatabase(ctx context.Context, dir string) error {
	repo, tools := filepath.Join(dir, "monorepo"), e2etest.Source("bin", "tools", "locks")
	if err := errors.Join(
		os.CopyFS(repo, os.DirFS(e2etest.Source("internal", "dev", "e2e", "lxd", "testdata", "monorepo"))),
		os.Mkdir(filepath.Join(repo, ".git"), 0o755),
		os.MkdirAll(filepath.Join(dir, "cache", "plenum"), 0o755),
		os.Symlink(tools, filepath.Join(dir, "cache", "plenum", "tools")), // other packages' tests share it
	); err != nil {
		return err
	}
	quiet := func(string, ...any) {}
	exporter := pylock.Tools{CacheDir: tools, Infof: quiet, Warnf: quiet}
	lock, err := exporter.Poetry(ctx, filepath.Join(repo, "machines"), nil)
	if err != nil {
		return err
	}
	// The container has the Python of Debian on this host. It builds the sibling package itself, with poetry-core.
	args := []string{"-m", "pip", "wheel", "--no-deps", "--wheel-dir", filepath.Join(dir, "repository"),
		"poetry-core>=2,<3", "charmhelpers==1.2.1"}
	for _, p := range lock.Packages {
		args = append(args, p.Name+"=="+p.Version)
	}
	if output, err := exec.CommandContext(ctx, "/usr/bin/python3", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot download the wheels: %w\n%s", err, output)
	}
	return nil
}

// testDatabase takes a charm in the shape of the public database charms from source to active, and back to nothing.
func testDatabase(s site) {
	before := s.lxd.Inventory(s.t)
	s.Via = []string{"env", "XDG_CACHE_HOME=" + filepath.Join(s.lxd.Dir, "cache")}
	s.Run("add-model", "database", "--config", "image=debian", "--config", "automatically-retry-hooks=false",
		"--config", "juju-http-proxy="+serveProxy(s.t, filepath.Join(s.lxd.Dir, "repository")))
	deploy := s.Command(s.t.Context(), "plenum", "deploy", filepath.Join(s.lxd.Dir, "monorepo", "machines"), "-n", "2")
	output, err := deploy.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
	s.wantText(string(output), "WARNING", "poetry-deps")
	s.Run("wait", "--timeout", "10m")

	// Only the workload, through juju-exec, makes a unit active.
	s.awaitKeys("kvstore/0", 0)
	s.awaitKeys("kvstore/1", 0)
	s.storeKey("first")
	s.awaitKeys("kvstore/0", 1)
	s.wantEqual("what the peer sees",
		s.Exec("kvstore/1", `relation-get -r "$(relation-ids cluster)" keys kvstore/0`), "1")
	s.wantEqual("the users of the server and its data", s.Exec("kvstore/0",
		`stat -c %U "/proc/$(systemctl show -P MainPID kvstore)" /var/lib/kvstore/data/append*`), "redis\nredis")
	s.wantText(s.onMachine("runuser -u redis -- juju-exec true 2>&1 || true"), "only root")
	s.wantEqual("the packages", s.Exec("kvstore/0", `cd venv/lib/*/site-packages; echo ops-* kvcommon-* iniconfig*`),
		"ops-2.10.0.dist-info kvcommon-1.0.dist-info iniconfig*")

	s.run("charmhelpers and jhack", testJujuFiles)
	s.run("reboots", testReboots)
	s.storeKey("second")
	s.awaitKeys("kvstore/0", 2)

	s.Do("remove-unit", "kvstore/1", "--no-prompt")
	e2etest.Eventually(s.t, func() error {
		return contains(s.Run("debug-log", "--replay", "--no-tail"), "kvstore/1 stops with departing=yes")
	})
	s.wantEqual("the peers", s.Exec("kvstore/0", `relation-list -r "$(relation-ids cluster)"`), "")

	// The other application keeps the machine.
	s.Do("remove-application", "kvstore", "--no-prompt", "--destroy-storage")
	e2etest.Eventually(s.t, func() error {
		left := s.onMachine("ls /var/lib/juju/agents; find /var/lib -path '*kvstore/data/*'")
		if left != "unit-restless-0" {
			return fmt.Errorf("the machine has %q", left)
		}
		return nil
	})
	s.Run("destroy-model", "database", "--no-prompt")
	s.wantEqual("what LXD has", s.lxd.Inventory(s.t), before)
}

// onMachine runs a script in the container of machine 0, without its agent.
func (s site) onMachine(script string) string {
	s.t.Helper()
	return s.lxc("exec", s.machine("0").Container, "--", "sh", "-ec", script)
}

func (s site) storeKey(key string) {
	s.t.Helper()
	s.wantEqual("the server's answer", s.onMachine("redis-cli set "+key+" value"), "OK")
}

func (s site) awaitKeys(unit string, count int) {
	s.t.Helper()
	want := e2etest.State{Current: "active", Message: fmt.Sprint(count, " keys")}
	e2etest.Eventually(s.t, func() error {
		if got := s.Unit(unit).Workload; got != want {
			return fmt.Errorf("%s is %v, want %v", unit, got, want)
		}
		return nil
	})
	s.Wait()
}

func testJujuFiles(s site) {
	s.lxc("file", "push", filepath.Join(s.lxd.Dir, "repository", charmhelpersWheel), s.machine("0").Container+"/root/")
	const script = `from charmhelpers.core.hookenv import *
print(juju_version()[:12], network_get("cluster")["ingress-addresses"][0], *expected_peer_units())`
	s.wantEqual("what charmhelpers finds",
		s.Exec("kvstore/0", "PYTHONPATH=/root/"+charmhelpersWheel+" venv/bin/python -c '"+script+"'"),
		"3.6.0-debian "+s.machine("0").Address+" kvstore/1")

	s.onMachine("cd /var/lib/juju/agents/unit-kvstore-0/charm; ls dispatch src/charm.py venv/ops .unit-state.db")
	s.wantEqual("the agent's service",
		s.onMachine("systemctl stop jujud-machine-0; systemctl is-active plenum-machine || true"), "inactive")

	// The service that starts again is the release's, which the agent brings up to date. It also logs each boot.
	s.onMachine(`cd /etc/systemd/system
		sed -i /^StartLimit/d plenum-machine.service
		mkdir plenum-machine.service.d
		printf '%s\n' [Service] Environment=PLENUM_WRENCH=1 \
			'ExecStartPre=sh -c "cat /proc/sys/kernel/random/boot_id >>/boots"' >plenum-machine.service.d/test.conf
		systemctl daemon-reload
		systemctl start jujud-machine-0`)
	s.wantEqual("the limits",
		s.Exec("kvstore/0", "systemctl show -P StartLimitIntervalUSec plenum-machine"), "0")
	s.wantEqual("whether a hook may open as many files as on Juju, or as the host allows", s.Exec("kvstore/0",
		"echo $(($(ulimit -Sn) == ($(ulimit -Hn) < 64000 ? $(ulimit -Hn) : 64000)))"), "1")
}

func testReboots(s site) {
	s.Do("deploy", "--to", "0", s.charm("restless", "", `
		[ $hook = config-changed ] || exit 0
		case $(config-get when) in
		later) juju-reboot ;;
		now) [ -e /asked ] || { touch /asked; juju-reboot --now; exit 1; } ;;
		esac`, e2etest.Files{"config.yaml": "options: {when: {type: string}}"}))

	for _, test := range []struct {
		when   string
		killed bool // after the hook has been committed, and before the reboot
		hooks  []string
	}{
		{"later", true, []string{"config-changed", "start"}},
		{"now", false, []string{"config-changed", "start", "config-changed"}},
	} {
		const wrench = "/var/lib/plenum/machine/wrench"
		s.onMachine("rm /hooks; cat /proc/sys/kernel/random/boot_id >/boots")
		if test.killed {
			s.onMachine("mkdir " + wrench + "; echo crash >" + wrench + "/reboot")
		}
		s.Do("config", "restless", "when="+test.when)
		if test.killed {
			s.wantEqual("the faults", s.onMachine("ls "+wrench), "reboot.reached")
		}
		s.wantEqual("the number of boots", s.onMachine("uniq /boots | wc -l"), "2")
		if got := strings.Fields(s.onMachine("cat /hooks")); !slices.Equal(got, test.hooks) {
			s.t.Fatalf("a reboot %s ran %q, want %q", test.when, got, test.hooks)
		}
	}
}
