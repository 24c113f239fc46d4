//go:build real

package clients_test

import (
	"fmt"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
)

func TestMain(m *testing.M) { e2etest.Main(m) }

func TestRealLibjuju(t *testing.T) {
	t.Parallel()
	e2etest.Bootstrap(t).RunPytest("test_libjuju.py")
}

func TestRealJubilant(t *testing.T) {
	t.Parallel()
	e2etest.Bootstrap(t).RunPytest("test_jubilant.py")
}

func TestRealOrchestratorsDay(t *testing.T) {
	t.Parallel()
	n := sshtest.New(t)
	hosts, args := []*sshtest.Host{n.AddHost(), n.AddHost()}, []string{"test_day.py"}
	for _, host := range hosts {
		// python-libjuju expects Ubuntu, and cannot read what Debian's lsb_release writes to a terminal.
		host.Run(`mount -t tmpfs tmpfs "$1"; printf '#!/bin/sh\necho jammy\n' | install /dev/stdin "$1/lsb_release"`,
			"/usr/local/sbin")
		args = append(args, "--host=ssh:operator@"+host.Address+":"+n.Key)
	}
	for _, name := range []string{"far", "local"} {
		n.Bootstrap(name, "--config", "api-address="+sshtest.ClientAddress)
	}
	n.RunPytest(args...)

	// One model was destroyed gracefully, and the other by force.
	for _, host := range hosts {
		e2etest.Eventually(t, func() error {
			left := host.Run(`ls -d /var/lib/plenum 2>/dev/null || true
			ps -e -o comm= | grep -x -e plenumd -e sleep || true`)
			if left != "" {
				return fmt.Errorf("%s still has %s", host.Address, left)
			}
			return nil
		})
	}
}
