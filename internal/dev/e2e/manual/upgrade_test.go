//go:build real

package manual_test

import (
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
	"github.com/plenum-agents/plenum/internal/dev/testbin"
)

func TestRealMachineOfTheReleaseGetsJujusFiles(t *testing.T) {
	t.Parallel()
	released, err := testbin.LastRelease.Programs()
	if err != nil {
		t.Fatal(err)
	}
	n := sshtest.New(t)
	server, host := n.AddHost(), n.AddHost()
	old := n.Using(released)
	old.Run("bootstrap", "manual/"+server.Address)
	old.Run("add-machine", "ssh:"+host.Address)
	old.Do("deploy", n.Charm("web", "", ""))

	n.Run("upgrade-controller")
	n.Do("upgrade-model")
	wantText(t, host.Run(`/usr/bin/juju-exec 'echo $JUJU_UNIT_NAME'
		/var/lib/juju/tools/machine-0/jujud version
		cat /var/lib/juju/agents/unit-web-0/charm/metadata.yaml`), "web/0", "3.6.0-", "name: web")

	// With no way in, the agent must go by itself. Its parent is still the release's, and knows nothing of the links.
	host.Run("rm /etc/ssh/test_keys")
	n.Do("remove-application", "web", "--no-prompt")
	if len(n.Status().Machines) > 0 {
		n.Run("remove-machine", "0")
	}
	awaitClean(t, host)
	n.Run("destroy-controller", "manual", "--no-prompt", "--destroy-all-models")
}
