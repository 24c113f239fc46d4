//go:build real

package manual_test

import (
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
)

func TestRealRestoreOverSSH(t *testing.T) {
	t.Parallel()
	n := sshtest.New(t)
	server, machine := n.AddHost(), n.AddHost()
	n.Run("bootstrap", "manual/root@"+server.Address)
	n.Run("add-machine", "ssh:root@"+machine.Address)
	n.Do("deploy", n.Charm("app", "", ""), "--to", "0")
	file := filepath.Join(n.Scratch, "backup.zip")
	n.Run("create-backup", "--filename", file)

	stopAgent(server, "controller")
	n.Refuse("already provisioned", "restore-backup", file)
	n.Run("start-controller")
	n.Refuse("still running", "restore-backup", file, "--replace")

	server.Run("/var/lib/plenum/controller/bin/plenumd uninstall controller")
	n.Do("restore-backup", file, "--to", "root@"+server.Address)
	wantEqual(t, "the unit", n.Exec("app/0", "echo $JUJU_UNIT_NAME"), "app/0")
	n.Run("destroy-controller", "manual", "--no-prompt", "--destroy-all-models")
	wantClean(t, server, machine)
}
