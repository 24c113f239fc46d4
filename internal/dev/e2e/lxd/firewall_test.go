//go:build real

package lxd_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

// reach connects from an address of the host's to both ports of the server, and returns those that let it in.
func (s site) reach(from, to string) string {
	s.t.Helper()
	var open []string
	for _, port := range []string{"8080", "9090"} {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}, Timeout: time.Minute}
		if conn, err := dialer.DialContext(s.t.Context(), "tcp", net.JoinHostPort(to, port)); err == nil {
			open, _ = append(open, port), conn.Close()
		} else if !errors.Is(err, syscall.ECONNREFUSED) {
			s.t.Fatal(err)
		}
	}
	return strings.Join(open, " ")
}

func testFirewall(s site) {
	m := s.machine("0")
	near, far := gatewayOf(m.Address), lxdtest.HostAddress
	want := func(fromNear, fromFar string) {
		s.t.Helper()
		s.wantEqual("what "+near+" reaches", s.reach(near, m.Address), fromNear)
		s.wantEqual("what "+far+" reaches", s.reach(far, m.Address), fromFar)
	}
	want("", "")
	s.Do("expose", "web")
	want("8080", "8080")
	s.Do("expose", "web", "--to-cidrs", far+"/32")
	want("", "8080")
	s.Do("expose", "web", "--endpoints", "admin", "--to-cidrs", near+"/32")
	s.Do("exec", "--unit", "web/0", "open-port --endpoints admin 9090/tcp")
	want("8080 9090", "8080")
	s.Do("exec", "--unit", "web/0", "close-port 9090/tcp")
	want("8080", "8080")

	// While the controller is down, someone deletes its rules and adds one of their own.
	resume := s.KillUntil("controller")
	own := []string{m.model(), "ingress", "action=allow", "protocol=tcp", "destination_port=9090", "source=" + far}
	s.lxc("network", "acl", "rule", "remove", m.model(), "ingress", "destination_port=8080", "--force")
	s.lxc(append([]string{"network", "acl", "rule", "add"}, own...)...)
	want("", "9090")
	s.wantEngineWithNoController()
	resume()
	e2etest.Eventually(s.t, func() error { return contains(s.reach(near, m.Address), "8080") })
	s.Wait()
	want("8080", "8080 9090")

	s.Do("unexpose", "web")
	want("", "9090")
	s.lxc(append([]string{"network", "acl", "rule", "remove"}, own...)...)
}

// testFirewallMode needs a machine 0 with nothing exposed.
func testFirewallMode(s site) {
	address := s.machine("0").Address
	s.Refuse("expected instance or none", "model-config", "firewall-mode=off")
	s.Do("model-config", "firewall-mode=none")
	s.wantEqual("what the host reaches", s.reach("", address), "8080 9090")
	output, _ := s.Command(s.t.Context(), "plenum", "unexpose", "web").CombinedOutput()
	s.wantText(string(output), "every port is open")
	s.Do("model-config", "--reset", "firewall-mode")
	s.wantEqual("what the host reaches", s.reach("", address), "")
}

// testOffer has a consumer on another controller, and so on another bridge.
func testOffer(s site) {
	fetch := fmt.Sprintf("for port in 8080 9090; do wget -q -O /dev/null %s:$port && echo $port; done; true",
		s.machine("0").Address)
	s.Do("exec", "--unit", "web/0", "open-port --endpoints admin 9090/tcp")
	s.Run("offer", "web:site")
	s.Run("switch", "other:default")
	defer s.Run("switch", "lxd:shop")
	s.wantEqual("what a stranger reaches", s.Exec("client/0", fetch), "")

	s.Do("integrate", "client", "lxd:shop.web")
	s.wantEqual("what the consumer reaches", s.Exec("client/0", fetch), "8080")

	s.Do("remove-saas", "web")
	s.Run("wait", "-m", "lxd:shop")
	s.wantEqual("what a former consumer reaches", s.Exec("client/0", fetch), "")
}
