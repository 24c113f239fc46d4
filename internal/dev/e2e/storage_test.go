package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestStorageFromDeployToTeardown(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	declared := filepath.Join(c.Scratch, "declared")
	charm := func(version, storage string) string {
		return c.Charm("app",
			"storage:\n  data: {type: filesystem, location: "+declared+", multiple: {range: 1-3}}\n  "+storage, `
			case $hook in *-storage-*)
				storage-list | grep -qx $JUJU_STORAGE_ID
				echo `+version+` $hook >>"$(storage-get location)/seen" ;;
			esac`)
	}
	v1 := charm("v1", "logs: {type: filesystem}")
	c.Refuse("it can have at most 3", "deploy", v1, "--storage", "data=4")
	c.Refuse(`unknown storage "disk"`, "deploy", v1, "--storage", "disk=1")
	c.Refuse(`cannot use the pool "ebs"`, "deploy", v1, "--storage", "data=ebs,2")
	c.Refuse(`invalid size "10Q"`, "deploy", v1, "--storage", "data=10Q")

	c.Do("deploy", v1, "--storage", "data=2,10G")
	c.WantHooks("app/0", "data-storage-attached", "data-storage-attached",
		"logs-storage-attached", "install", "leader-elected", "config-changed", "start")
	logs := c.Exec("app/0", "storage-get -s logs/2 location")
	data := c.Exec("app/0", "storage-get -s data/0 location")
	if !strings.HasPrefix(data, c.Agent("machine-0").DataDir) {
		t.Errorf("the storage is in %s", data)
	}
	if _, err := os.Lstat(declared); err == nil {
		t.Errorf("%s was made", declared)
	}

	c.Refuse("room for 1 more", "exec", "--unit", "app/0", "storage-add data=2")
	c.Do("exec", "--unit", "app/0", "storage-add data")
	c.WantHooks("app/0", "data-storage-attached")

	added := c.Exec("app/0", "storage-get -s data/3 location")
	wantText(t, c.Run("storage"), added)
	wantText(t, c.Run("show-storage", "data/0", "--format", "json"), "a local machine shares its host")
	wantText(t, c.Run("export-bundle"), "data: 2,10240M")
	c.Do("remove-storage", "data/3", "--force")
	c.WantHooks("app/0", "data-storage-detaching")
	c.Refuse("not found", "show-storage", "data/3")
	if _, err := os.Lstat(added); err == nil {
		t.Errorf("%s has outlived its removal", added)
	}
	c.Do("add-storage", "app/0", "data")
	c.WantHooks("app/0", "data-storage-attached")

	c.Refuse("takes at most 1", "refresh", "app", "--path", c.Charm("app", "storage: {data: {type: filesystem}}", ""))
	c.Do("refresh", "app", "--path", charm("v2", "cache: {type: filesystem}"))
	c.WantHooks("app/0", "logs-storage-detaching", "upgrade-charm", "config-changed", "cache-storage-attached")
	wantEqual(t, "the storage", c.Exec("app/0", "storage-list"), "data/0\ndata/1\ndata/4\ncache/5")
	seen, _ := os.ReadFile(filepath.Join(logs, "seen"))
	wantEqual(t, "what dropped storage still holds", string(seen),
		"v1 logs-storage-attached\nv1 logs-storage-detaching\n")

	c.Do("add-unit", "app", "--to", "0")
	wantEqual(t, "a new unit's storage", c.Exec("app/1", "storage-list"), "cache/6\ndata/7\ndata/8")
	c.Do("remove-unit", "app/0", "--no-prompt", "--destroy-storage")
	c.WantHooks("app/0", "data-storage-detaching", "data-storage-detaching",
		"data-storage-detaching", "cache-storage-detaching", "stop", "remove")
	if _, err := os.Lstat(logs); err == nil {
		t.Errorf("%s has outlived its unit", logs)
	}
}
