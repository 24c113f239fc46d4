// Package sshtest gives a test hosts that run a real sshd, and a client that reaches
// them. All live in namespaces of their own, on a network that leads nowhere else, and
// end with the test. It needs root, and Debian's iproute2, openssh-server and sudo.
package sshtest

import (
	"bufio"
	"bytes"
	"context"
	_ "embed" // for the scripts
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// ClientAddress is how hosts reach the client, and any controller that runs there.
const ClientAddress = "10.99.0.1"

var (
	//go:embed client.sh
	clientScript string
	//go:embed host.sh
	hostScript string
)

// Network is a client and its hosts. The embedded Controller runs plenum on the client.
type Network struct {
	*e2etest.Controller

	// SSHDir is the client's ~/.ssh, and Key the RSA key in it that every host accepts.
	SSHDir, Key string

	t      testing.TB
	client sandbox
	hosts  int
}

// New returns a network with no host, and no controller yet.
func New(t testing.TB) *Network {
	t.Helper()
	home := t.TempDir()
	n := &Network{t: t, SSHDir: filepath.Join(home, ".ssh"), Key: filepath.Join(home, ".ssh", "id_rsa")}
	n.client = startSandbox(t, clientScript, []string{"--net", "--mount"}, home, ClientAddress)
	n.Controller = e2etest.New(t)
	n.Via = n.client.prefix()
	return n
}

// Client returns a command that runs on the client.
func (n *Network) Client(ctx context.Context, args ...string) *exec.Cmd {
	cmd := n.client.command(ctx, args...)
	cmd.Env = n.Env()
	return cmd
}

// Append adds a line to a file in SSHDir.
func (n *Network) Append(name, line string) {
	n.t.Helper()
	n.client.run(n.t, `printf '%s\n' "$1" >>"$2"`, line, filepath.Join(n.SSHDir, name))
}

// Host has the test machine's programs, with an /etc, /home, /root, /run, /tmp, /usr/bin,
// /var/lib and /var/log of its own. It shares only Scratch with the client.
//
// Its sshd listens on the ports 22 and 2222, and lets in root, "operator", who may use
// sudo, and "guest", who may not.
type Host struct {
	Address string

	t       testing.TB
	sandbox sandbox
}

// AddHost starts a host, and puts its key in the client's known_hosts.
func (n *Network) AddHost() *Host {
	n.t.Helper()
	n.hosts++
	name := "host" + strconv.Itoa(n.hosts)
	h := &Host{t: n.t, Address: "10.99.0." + strconv.Itoa(10+n.hosts)}
	key, err := os.ReadFile(n.Key + ".pub")
	if err != nil {
		n.t.Fatal(err)
	}
	flags := []string{"--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--mount-proc"}
	h.sandbox = startSandbox(n.t, hostScript, flags, name, string(key), n.Scratch)
	n.client.run(n.t, `ip link add "$1" up master hosts type veth peer name eth0 netns "$2"`, name, string(h.sandbox))
	h.Run(`ip address add "$1/24" dev eth0 && ip link set eth0 up`, h.Address)
	n.Append("known_hosts", fmt.Sprintf("%s,[%[1]s]:2222 %s", h.Address, h.Run("cat /etc/ssh/host_key.pub")))
	n.t.Cleanup(func() {
		if n.t.Failed() {
			n.t.Logf("%s:\n%s", name, h.Run("tail -n 30 /var/log/sshd.log /var/lib/plenum/*/*.log 2>&1 || true"))
		}
	})
	return h
}

// Run runs a script on the host as root, not through sshd, and returns its trimmed output.
func (h *Host) Run(script string, args ...string) string {
	h.t.Helper()
	return h.sandbox.run(h.t, script, args...)
}

// sandbox is a set of namespaces, identified by the ID of a process in them.
type sandbox string

// startSandbox runs a script in new namespaces, and returns once it has printed a line.
// The script then reads its stdin, so it exits when the test ends, even if the test is killed.
func startSandbox(t testing.TB, script string, flags []string, args ...string) sandbox {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("unshare", append(append(flags, "bash", "-euc", script, "-"), args...)...)
	cmd.Stderr = &stderr
	input, _ := cmd.StdinPipe() // these fail only if the command has already started
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	end := func() { _, _ = input.Close(), cmd.Wait() }
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		end()
		t.Fatalf("cannot set up namespaces: %s", &stderr)
	}
	t.Cleanup(end)
	return sandbox(strconv.Itoa(cmd.Process.Pid))
}

// prefix returns the words to put before a command to run it in the sandbox, in the same directory.
func (s sandbox) prefix() []string {
	// With a PID namespace nsenter forks, and a signal would no longer reach the command.
	const enter = `pids=/proc/$0/ns/pid_for_children
[ "$pids" -ef /proc/self/ns/pid ] && pids=
exec nsenter --target "$0" --net --mount --uts --ipc ${pids:+--pid=$pids} env --chdir="$PWD" "$@"`
	return []string{"sh", "-c", enter, string(s)}
}

func (s sandbox) command(ctx context.Context, args ...string) *exec.Cmd {
	words := append(s.prefix(), args...)
	return exec.CommandContext(ctx, words[0], words[1:]...)
}

func (s sandbox) run(t testing.TB, script string, args ...string) string {
	t.Helper()
	cmd := s.command(context.Background(), append([]string{"sh", "-ec", script, "-"}, args...)...)
	cmd.Dir = "/"
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}
