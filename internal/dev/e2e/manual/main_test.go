//go:build real

package manual_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
)

func TestMain(m *testing.M) { e2etest.Main(m) }

// traces lists all that Plenum and its workloads have on a host.
const traces = `ls -d /var/lib/plenum /tmp/plenum-agent-* /etc/apt/apt.conf.d/*plenum* /var/lib/juju \
	/usr/bin/juju-exec \
	/etc/systemd/system/*plenum* /etc/systemd/system/*/*plenum* /etc/sudoers.d/*plenum* 2>/dev/null || true
grep -s Juju: /home/ubuntu/.ssh/authorized_keys || true
ps -e -o comm= | grep -x -e plenumd -e tail || true`

func wantClean(t *testing.T, hosts ...*sshtest.Host) {
	t.Helper()
	for _, h := range hosts {
		wantEqual(t, "what is left on "+h.Address, h.Run(traces), "")
	}
}

func awaitClean(t *testing.T, h *sshtest.Host) {
	t.Helper()
	e2etest.Eventually(t, func() error {
		if left := h.Run(traces); left != "" {
			return fmt.Errorf("%s still has:\n%s", h.Address, left)
		}
		return nil
	})
}

// stopAgent stops an installed agent and its parent, as a reboot would.
func stopAgent(h *sshtest.Host, kind string) {
	h.Run(`pid=$(sed 's/.*"pid":\([0-9]*\).*/\1/' "/var/lib/plenum/$1/parent.json")
		kill $pid; flock "/var/lib/plenum/$1/parent.lock" true`, kind)
}

// agents returns the name and status of each agent.
func agents(n *sshtest.Network) string {
	var list []string
	for _, a := range e2etest.JSON[[]struct{ Name, Status string }](n.Controller, "agents") {
		list = append(list, a.Name+" "+a.Status)
	}
	return strings.Join(list, ", ")
}

// run runs plenum, which must succeed, and returns both of its outputs.
func run(t *testing.T, n *sshtest.Network, args ...string) string {
	t.Helper()
	output, err := n.Command(t.Context(), "plenum", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("plenum %s: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func wantEqual(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %q, want %q", what, got, want)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err := contains(text, part); err != nil {
			t.Fatal(err)
		}
	}
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("want %q in:\n%s", part, text)
	}
	return nil
}
