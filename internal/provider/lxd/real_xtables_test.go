//go:build real

package lxd_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

// The end-to-end tests check the same under LXD's other firewall driver, nftables.
func TestRealXtables(t *testing.T) {
	t.Parallel()
	if lxdtest.Inside() {
		leaveOnlyIptables(t)
	}
	lxdtest.Run(t, func(d *lxdtest.Daemon) {
		if info := d.LXC(t, "info"); !strings.Contains(info, "firewall: xtables") {
			t.Fatalf("LXD has another driver:\n%s", info)
		}
		cfg := config("image", lxdtest.Busybox)
		m := openModel(t, cfg)
		server := m.start()
		address := server.Addresses[0]
		d.LXC(t, "exec", server.ID, "--", "sh", "-c",
			"echo hello >/tmp/index.html; for port in 22 80 81; do httpd -p $port -h /tmp; done")
		wantEqual(t, "what the host reaches", reach(t, address), "22")
		must(t, m.SetRules(t.Context(), "0", []provider.Rule{
			{Protocol: "tcp", From: 79, To: 80, Source: "0.0.0.0/0"},
			{Protocol: "tcp", From: 81, To: 81, Source: "::/0"},
			{Protocol: "icmp", Source: "0.0.0.0/0"}, {Protocol: "icmp", Source: "::/0"},
		}))
		wantEqual(t, "what the host reaches", reach(t, address), "22 80")

		for _, test := range []struct{ mode, open string }{{"none", "22 80 81"}, {"instance", "22 80"}} {
			cfg.Settings["firewall-mode"] = test.mode
			_, err := openModel(t, cfg).Rules(t.Context())
			must(t, err)
			wantEqual(t, "what the host reaches in the mode "+test.mode, reach(t, address), test.open)
		}

		// Release 0.1.0 wrote a range, which this driver accepts only while no bridge uses the ACL.
		must(t, m.Destroy(t.Context()))
		name := m.RequiredProfiles()[1]
		d.LXC(t, "network", "acl", "create", name, "user.plenum.model="+cfg.ModelUUID)
		addRangeRule(t, d, name)
		m.start()
	})
}

// leaveOnlyIptables makes the test's namespaces like a host that has the legacy iptables, and no nft.
func leaveOnlyIptables(t *testing.T) {
	nft, err := exec.LookPath("nft")
	must(t, err)
	must(t, syscall.Mount(os.DevNull, nft, "", syscall.MS_BIND, ""))
	legacy, err := exec.LookPath("xtables-legacy-multi")
	must(t, err)
	dir := t.TempDir()
	for _, name := range []string{"iptables", "ip6tables"} {
		must(t, os.Symlink(legacy, filepath.Join(dir, name)))
	}
	must(t, os.Setenv("PATH", dir+":"+os.Getenv("PATH"))) // the process runs no other test
}

func addRangeRule(t *testing.T, d *lxdtest.Daemon, acl string) {
	d.LXC(t, "network", "acl", "rule", "add", acl, "ingress", "action=allow", "source=10.0.0.2-10.0.0.254",
		"description=plenum: between machines")
}

// reach returns the ports of a container that let the host in.
func reach(t *testing.T, address string) string {
	var open []string
	for _, port := range []string{"22", "80", "81"} {
		if conn, err := net.DialTimeout("tcp", net.JoinHostPort(address, port), time.Minute); err == nil {
			open, _ = append(open, port), conn.Close()
		} else if !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatal(err)
		}
	}
	return strings.Join(open, " ")
}
