//go:build real

package clients_test

import (
	"fmt"
	"testing"

	"github.com/plenum-agents/plenum/internal/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/e2e/sshtest"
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
	host := n.AddHost()
	// python-libjuju expects Ubuntu, and cannot read what Debian's lsb_release writes to a terminal.
	host.Run(`mount -t tmpfs tmpfs "$1"; printf '#!/bin/sh\necho jammy\n' | install /dev/stdin "$1/lsb_release"`, "/usr/local/sbin")
	for _, name := range []string{"far", "local"} {
		n.Run("bootstrap", "local", name, "--config", "allow-root=true", "--config", "api-port=0", "--config", "api-address="+sshtest.ClientAddress)
	}
	n.RunPytest("test_day.py", "--host=ssh:operator@"+host.Address+":"+n.Key)
	e2etest.Eventually(t, func() error {
		if left := host.Run("ls -d /var/lib/plenum 2>/dev/null || true"); left != "" {
			return fmt.Errorf("the host still has %s", left)
		}
		return nil
	})
}
