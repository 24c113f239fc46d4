package hook

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// toolNames are the tools on every job's PATH, whether or not its toolbox has them.
var toolNames = []string{
	"action-fail", "action-get", "action-log", "action-set",
	"add-metric", "application-version-set", "config-get", "credential-get", "goal-state",
	"is-leader", "leader-get", "leader-set",
	"juju-log", "juju-reboot",
	"network-get", "unit-get", "open-port", "close-port", "opened-ports",
	"relation-get", "relation-ids", "relation-list", "relation-model-get", "relation-set",
	"resource-get",
	"secret-add", "secret-get", "secret-grant", "secret-ids",
	"secret-info-get", "secret-remove", "secret-revoke", "secret-set",
	"state-delete", "state-get", "state-set",
	"status-get", "status-set",
	"storage-add", "storage-get", "storage-list",
}

// linkTools makes each tool in dir a link to binary. It only reads if they all are.
func linkTools(dir, binary string) error {
	if _, err := exec.LookPath(binary); err != nil {
		return fmt.Errorf("cannot use the hook tools: %w", err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range toolNames {
		link := filepath.Join(dir, name)
		if target, _ := os.Readlink(link); target == binary {
			continue
		}
		// Another job may be using the link, so it is replaced in one step.
		if err := renameio.Symlink(binary, link); err != nil {
			return fmt.Errorf("cannot link hook tool %s: %w", name, err)
		}
	}
	return nil
}
