//go:build real

package clients_test

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
)

func TestRealSSHKeys(t *testing.T) {
	t.Parallel()
	n := sshtest.New(t)
	n.Bootstrap("--config", "api-address="+sshtest.ClientAddress)
	n.Do("add-machine", "ssh:operator@"+n.AddHost().Address)
	n.RunPytest("test_ssh.py")

	// A local machine gets its terminal from util-linux.
	n.Do("add-machine")
	if tty := n.Run("ssh", "--pty", "1", "tty"); !strings.HasPrefix(tty, "/dev/pts/") {
		t.Errorf("the terminal is %q", tty)
	}
}
