//go:build real

package manual_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
)

// workload leaves a process running, which traces looks for.
const workload = `[ $hook != start ] ||
		{ setsid tail -f /dev/null >/dev/null 2>&1 & status-set active "on $(hostname)"; }`

// site is a controller on one host, and two more to enrol.
type site struct {
	*sshtest.Network
	t                     *testing.T
	server, first, second *sshtest.Host
}

func TestRealMachines(t *testing.T) {
	t.Parallel()
	n := sshtest.New(t)
	s := site{n, t, n.AddHost(), n.AddHost(), n.AddHost()}
	s.Run("bootstrap", "manual/"+s.server.Address, "--config", "metrics-address=:9101")

	s.testNoNewMachines()
	s.testEnrol()
	s.testJujuFiles()
	s.testApt()
	s.testAptIsSparedOnLocal()
	s.testPrometheus()
	s.testLogins()
	s.testProxyAndTerminal()
	s.testKeys()
	s.testWithControllerDown()
	s.testStorage()
	s.testRemoval()

	wantEqual(t, "what destroy-controller says", run(t, n, "destroy-controller", "manual",
		"--no-prompt", "--destroy-all-models"), `Controller "manual" is destroyed.`)
	wantClean(t, s.server, s.first, s.second)
	wantEqual(t, "the host's own file", s.first.Run("cat /var/lib/other"), "kept")
	wantEqual(t, "what is left of the storage", s.first.Run(storageTraces),
		"/var/lib/old\n/var/lib/old/kept\n/var/lib/old/new")
}

func (s site) testNoNewMachines() {
	s.Refuse("add-machine ssh:", "add-machine")
	s.Refuse("add-machine ssh:", "deploy", s.Charm("web", "", workload))
	if status := s.Status(); len(status.Machines)+len(status.Applications) > 0 {
		s.t.Fatalf("a refused command has left %+v", status)
	}
	wantText(s.t, run(s.t, s.Network, "set-model-constraints", "cores=1 tags=a cpu-power=9"),
		"unsupported constraints", "cpu-power, tags")
}

func (s site) testEnrol() {
	s.first.Run("echo kept >/var/lib/other")
	s.Run("model-config", "metrics-address=:9100")
	s.Run("add-machine", "ssh:operator@"+s.first.Address)
	s.Refuse("already provisioned", "add-machine", "ssh:"+s.first.Address+":2222")

	// A host that cannot fetch the agent is left as it was, and so is the model.
	s.second.Run(`ip route add unreachable "$1"`, s.server.Address)
	s.Refuse("cannot download plenumd", "add-machine", "ssh:"+s.second.Address)
	wantClean(s.t, s.second)
	s.second.Run(`ip route delete unreachable "$1"`, s.server.Address)

	s.Do("deploy", s.Charm("web", "", workload))
	wantEqual(s.t, "the agents", agents(s.Network), "controller running, machine-0 running")
	wantEqual(s.t, "the unit's message", s.Unit("web/0").Workload.Message, "on "+s.first.Run("hostname"))
	wantEqual(s.t, "the unit's address", s.Unit("web/0").Address, s.first.Address)
	wantText(s.t, s.Run("status", "--format", "yaml"),
		"instance-id: manual:"+s.first.Address,
		"name: "+s.first.Run(". /etc/os-release; echo $ID"),
		fmt.Sprintf("arch=%s cores=%s mem=%sM", runtime.GOARCH, s.first.Run("nproc"),
			s.first.Run(`awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo`)))
	s.Refuse("add-machine ssh:", "add-unit", "web")
	s.Refuse("containers inside machines are not supported", "add-unit", "web", "--to", "lxd:0")
	wantText(s.t, run(s.t, s.Network, "expose", "web"), "has no firewall")
}

func (s site) testJujuFiles() {
	// This is how jhack fires an event.
	wantEqual(s.t, "what juju-exec prints", run(s.t, s.Network, "ssh", "web/0",
		"sudo /usr/bin/juju-exec -u web/0 WORD=fired printenv WORD JUJU_UNIT_NAME"), "fired\nweb/0")
	const asOperator = "juju-exec true || cat /var/lib/juju/agents/unit-web-0/charm/metadata.yaml"
	wantText(s.t, run(s.t, s.Network, "ssh", "web/0", asOperator), "only root", "name: web")
	wantText(s.t, s.Exec("web/0", "/var/lib/juju/tools/machine-*/jujud version"), "3.6.0-")
}

func (s site) testApt() {
	for _, proxy := range []string{"http://" + sshtest.ClientAddress + ":3128", ""} {
		s.Run("model-config", "juju-http-proxy="+proxy)
		e2etest.Eventually(s.t, func() error {
			got := s.first.Run(`eval "$(apt-config shell proxy Acquire::http::Proxy)"; echo "$proxy"`)
			if got != proxy {
				return fmt.Errorf("apt has the proxy %q, want %q", got, proxy)
			}
			return nil
		})
	}
}

// A local machine shares its host, here one that is the test's to spoil.
func (s site) testAptIsSparedOnLocal() {
	if err := os.CopyFS(filepath.Join(s.Scratch, "bin"), os.DirFS(e2etest.Binary(""))); err != nil {
		s.t.Fatal(err)
	}
	output := s.second.Run(`export PLENUM_HOME=/root/plenum PATH="$1/bin:$PATH"
		plenum bootstrap local --config allow-root=true --config juju-http-proxy="$2"
		plenum add-machine && plenum wait && plenum engine why machine-0 proxy-config-updater
		echo "apt has $(apt-config dump | grep -c "$2") proxies"
		plenum destroy-controller local --no-prompt --destroy-all-models`,
		s.Scratch, "http://"+sshtest.ClientAddress+":3128")
	wantText(s.t, output, "proxy-config-updater is started", "apt has 0 proxies")
}

func (s site) testPrometheus() {
	const config = `
global: {scrape_interval: 1s}
scrape_configs: [{job_name: plenum, file_sd_configs: [{files: [targets.json]}]}]`
	dir := s.t.TempDir()
	s.write(filepath.Join(dir, "prometheus.yml"), config)
	s.write(filepath.Join(dir, "targets.json"), s.Run("agents", "--format", "file-sd"))
	prometheus := s.Client(s.t.Context(), "prometheus", "--config.file=prometheus.yml",
		"--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:9090")
	prometheus.Dir = dir
	if err := prometheus.Start(); err != nil {
		s.t.Fatal(err)
	}
	defer func() { _, _ = prometheus.Process.Kill(), prometheus.Wait() }()

	query := fmt.Sprintf(`count(up{instance="%s:9101"} == 1 or
		plenum_engine_manifold_state{instance="%s:9100", engine="web/0", manifold="uniter", state="started"}) == 2`,
		s.server.Address, s.first.Address)
	e2etest.Eventually(s.t, func() error {
		output, _ := s.Client(s.t.Context(), "promtool", "query",
			"instant", "http://127.0.0.1:9090", query).CombinedOutput()
		return contains(string(output), "=> 2 ")
	})
}

func (s site) testLogins() {
	wantEqual(s.t, "who logs in", run(s.t, s.Network, "ssh", "web/leader",
		"-o", "Port=2222", "id -un; echo ${SSH_CONNECTION##* }"), "operator\n2222")
	wantEqual(s.t, "who logs in", run(s.t, s.Network, "ssh", "guest@0", "id", "-un"), "guest")
	exit, ok := errors.AsType[*exec.ExitError](s.Command(s.t.Context(), "plenum", "ssh", "0", "exit 7").Run())
	if !ok || exit.ExitCode() != 7 {
		s.t.Fatalf("ssh ended with %v, want the command's status", exit)
	}
	// The only key is in an agent.
	const withAgent = `ssh-add -q "$1" && mv "$1" "$1.away" && "$2" ssh 0 id -un; mv "$1.away" "$1"`
	output, _ := s.Client(s.t.Context(), "ssh-agent", "-a", filepath.Join(s.Scratch, "agent"),
		"sh", "-c", withAgent, "-", s.Key, e2etest.Binary("plenum")).CombinedOutput()
	wantEqual(s.t, "who logs in", string(output), "operator\n")

	s.write(filepath.Join(s.Scratch, "it's here"), "there and back")
	s.Run("scp", filepath.Join(s.Scratch, "it's here"), "web/0:a copy")
	wantEqual(s.t, "the copy", s.first.Run("cat '/home/operator/a copy'"), "there and back")
	s.Run("scp", "--", "-r", "0:/home/operator", s.Scratch)
	wantEqual(s.t, "the copy's copy", s.Read("operator/a copy"), "there and back")
}

func (s site) testWithControllerDown() {
	wantText(s.t, s.Run("engine", "graph", "web/0"), "uniter")
	stopAgent(s.server, "controller")
	wantEqual(s.t, "the agents", agents(s.Network), "controller down, machine-0 running")
	e2etest.Eventually(s.t, func() error { return contains(s.Run("engine", "why", "web/0", "uniter"), "api-caller") })
	wantEqual(s.t, "the unit's host", run(s.t, s.Network, "ssh", "web/0", "hostname"), s.first.Run("hostname"))
	s.Run("agents", "restart", "controller")
	s.Do("agents", "restart", "machine-0")
	wantText(s.t, s.first.Run(traces), "tail")
}

func (s site) testRemoval() {
	// This host has no curl, and a key that ssh would not try by itself.
	key := filepath.Join(s.Scratch, "it's a key")
	s.second.Run(`mount --bind /dev/null "$(command -v curl)"
		ssh-keygen -q -t ed25519 -N '' -f "$1"; cp "$1.pub" /etc/ssh/test_keys`, key)
	enrol := []string{"add-machine", "ssh:" + s.second.Address + ":2222", "--private-key", key}
	s.Do(enrol...)
	s.Do("add-unit", "web")
	s.Do("remove-unit", "web/1")
	s.Refuse("has unit", "remove-machine", "0")

	// With no way in, the agent must go by itself.
	s.second.Run("mv /etc/ssh/test_keys /run")
	wantText(s.t, run(s.t, s.Network, "remove-machine", "2"),
		"machine 2 may have left its agent behind", "Permission denied", "plenumd uninstall machine")
	awaitClean(s.t, s.second)
	s.second.Run("mv /run/test_keys /etc/ssh")

	// One that is down cannot.
	s.Do(enrol...)
	stopAgent(s.second, "machine")
	s.Run("remove-machine", "3", "--force")
	wantClean(s.t, s.second)

	// A removal that was cut short has left the agent running.
	s.Do(enrol...)
	s.second.Run("touch /var/lib/plenum/machine/removing")
	s.Run("add-model", "other")
	s.Do(enrol...)
	wantEqual(s.t, "the number of parents and agents", s.second.Run("ps -e -o comm= | grep -c plenumd"), "2")
	s.Run("remove-machine", "-m", "default", "4", "--force")
	wantEqual(s.t, "the agents", agents(s.Network), "controller running, machine-0 running")
	s.Run("destroy-model", "other", "--no-prompt")
	wantClean(s.t, s.second)

	// An agent that could never start is not left there.
	s.Run("switch", "default")
	s.Run("model-config", "metrics-address=:2222")
	s.Refuse("cannot use the model's metrics-address", enrol...)
	wantClean(s.t, s.second)
}

func (s site) write(path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}
