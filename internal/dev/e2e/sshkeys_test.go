package e2e_test

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/sshkey/sshkeytest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestLocalMachinesOnlyRecordKeys(t *testing.T) {
	t.Parallel()
	const own = sshkeytest.First + " me@host"
	c := e2etest.Bootstrap(t, "--config", "authorized-keys="+own)

	// A new model has the keys of the bootstrap, and the client's.
	c.Run("add-model", "shop")
	keys := strings.Split(strings.TrimSpace(c.Run("model-config", "authorized-keys")), "\n")
	if len(keys) != 2 || keys[0] != own || !strings.HasSuffix(keys[1], " juju-client-key") {
		t.Errorf("the keys are %q", keys)
	}
	c.Do("add-machine")
	if _, runs := c.Graph("machine-0").Manifolds["ssh-key-updater"]; runs {
		t.Error("a local machine would change this host's keys")
	}
}
