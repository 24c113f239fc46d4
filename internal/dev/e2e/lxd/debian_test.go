//go:build real

package lxd_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

func TestRealOpsCharmUnderSystemd(t *testing.T) {
	t.Parallel()
	website := e2etest.Source("docs", "examples", "charms", "website")
	makeImage := func(dir string) {
		var database errgroup.Group
		database.Go(func() error { return prepareDatabase(t.Context(), dir) })
		defer func() {
			if err := database.Wait(); err != nil {
				t.Fatal(err)
			}
		}()
		script := e2etest.Source("internal", "dev", "e2e", "lxd", "testdata", "debian.sh")
		cmd := exec.CommandContext(t.Context(), "unshare", "--mount", "bash",
			script, filepath.Join(website, "requirements.txt"))
		cmd.Dir, cmd.Env = dir, append(cmd.Environ(), "WITH_CLOUD_INIT=1")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("cannot make the image: %v\n%s", err, output)
		}
	}
	lxdtest.Run(t, func(lxd *lxdtest.Daemon) {
		lxd.LXC(t, "image", "import", filepath.Join(lxd.Dir, "debian.tar"), "--alias", "debian")
		s := bootstrap(t, lxd, "debian")
		s.Run("model-config", "juju-http-proxy="+serveProxy(t, filepath.Join(lxd.Dir, "repository")))
		s.run("cloud-init", testCloudInit)
		s.run("ssh keys", testSSHKeys)
		s.run("a forced terminal", testForcedTerminal)

		// The charm's own apt-get is given no proxy, so only apt's config can lead it to nginx.
		s.Run("deploy", website, "--to", "0", "--config", "text=served by nginx")
		s.Run("wait", "--timeout", "10m")
		container := s.machine("0").Container
		const services = "systemctl is-active nginx plenum-machine"
		s.wantEqual("the services", s.Exec("website/0", services), "active\nactive")

		// Its workload is systemd's, and not the agent's.
		nginx := s.Exec("website/0", "cat /run/nginx.pid")
		s.lxc("exec", container, "systemctl", "restart", "plenum-machine")
		s.wantEqual("nginx's pid", s.Exec("website/0", "cat /run/nginx.pid"), nginx)

		s.lxc("restart", container)
		s.Do("config", "website", "text=after a reboot")
		s.wantEqual("the services", s.Exec("website/0", services), "active\nactive")
		s.Do("expose", "website")
		s.wantEqual("the page", s.Get("http://"+s.machine("0").Address), "after a reboot\n")

		// This is how an enrolled host loses its agent. What the charm has installed stays.
		s.lxc("exec", container, "/var/lib/plenum/machine/bin/plenumd", "uninstall", "machine")
		const left = `find /etc /var/lib -name '*plenum*' -o -name 'juju*'; find /usr/bin -name 'juju*'
			grep -lx plenumd /proc/*/comm
			cat ~ubuntu/.ssh/authorized_keys; systemctl is-active nginx`
		s.wantEqual("what is left", s.lxc("exec", container, "--", "sh", "-c", left), "active")

		s.run("a database charm", testDatabase)
	}, makeImage)
}

// serveProxy returns the URL of an HTTP proxy that answers from dir, whatever host is asked for.
func serveProxy(t *testing.T, dir string) string {
	listener, err := net.Listen("tcp", net.JoinHostPort(lxdtest.HostAddress, "0"))
	if err != nil {
		t.Fatal(err)
	}
	proxy := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.FileServer(http.Dir(dir))}}
	proxy.Start()
	t.Cleanup(proxy.Close)
	return proxy.URL
}
