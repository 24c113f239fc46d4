//go:build real

package manual_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
)

func TestRealRefusedBootstraps(t *testing.T) {
	t.Parallel()
	n := sshtest.New(t)
	h := n.AddHost()

	n.Refuse("needs a host", "bootstrap", "manual")
	n.Refuse("invalid host", "bootstrap", "manual/-oProxyCommand=x")
	n.Refuse("cannot reach "+h.Address+":2200", "bootstrap", "manual/"+h.Address+":2200")
	n.Refuse("Permission denied", "bootstrap", "manual/nobody-here@"+h.Address)
	n.Refuse("sudo without a password", "bootstrap", "manual/guest@"+h.Address)
	n.Refuse("invalid logging-config", "bootstrap", "manual/"+h.Address, "--config", "logging-config=x=y")

	h.Run(`printf '#!/bin/sh\n[ $1 = -s ] && echo Linux || echo s390x\n' >/run/uname
		chmod +x /run/uname; mount --bind /run/uname "$(command -v uname)"`)
	n.Refuse("no agent binaries for the host's architecture, s390x", "bootstrap", "manual/"+h.Address)

	if err := os.Remove(filepath.Join(n.SSHDir, "known_hosts")); err != nil {
		t.Fatal(err)
	}
	n.Append("config", "BatchMode yes") // or else a test that has a terminal would be asked
	n.Refuse("host key is not known", "bootstrap", "manual/"+h.Address)
	n.Append("known_hosts", h.Address+" "+h.Run(`ssh-keygen -q -t ed25519 -N '' -f /run/other; cat /run/other.pub`))
	n.Refuse("host key has changed", "bootstrap", "manual/"+h.Address)
	wantClean(t, h)
}

func TestRealController(t *testing.T) {
	t.Parallel()
	n := sshtest.New(t)
	h := n.AddHost()
	n.Append("config", "Host server\nHostName "+h.Address+"\nPort 2222\nUser operator")

	wantText(t, run(t, n, "bootstrap", "manual/server"), "running at "+h.Address+":17070,")
	n.Refuse("already provisioned", "bootstrap", "manual/"+h.Address, "second")
	wantText(t, n.Run("engine", "graph", "model"), "provisioner")
	wantEqual(t, "who logs in", run(t, n, "ssh", "controller", "id", "-un"), "operator")
	n.Do("add-machine", "ssh:server") // a machine comes and goes beside the controller
	n.Do("remove-machine", "0")

	stopAgent(h, "controller")
	wantEqual(t, "the agents", agents(n), "controller down")
	n.Refuse("agents restart controller", "status")
	n.Run("agents", "restart", "controller")
	before := n.Agent("controller").PID
	n.Run("agents", "restart", "controller")
	if n.Agent("controller").PID == before {
		t.Fatal("the controller was not restarted")
	}

	h.Run("ip address flush dev eth0")
	n.Refuse("cannot reach server", "destroy-controller", "manual", "--no-prompt")
	h.Run(`ip address add "$1/24" dev eth0`, h.Address)
	n.Run("destroy-controller", "manual", "--no-prompt")
	wantClean(t, h)

	n.Run("bootstrap", "manual/root@"+h.Address)
	h.Run("/var/lib/plenum/controller/bin/plenumd uninstall controller")
	n.Refuse("answers, but is not bootstrapped", "status")
	n.Run("destroy-controller", "manual", "--no-prompt")
	wantClean(t, h)
}
