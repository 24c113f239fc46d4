//go:build real

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

const classicMetadata = `name: classic
peers: {ring: ring}
storage: {data: {type: filesystem}}
resources: {notes: {type: file, filename: notes.txt}}
`

// classicHooks is one script for all hooks, which tells them apart by the name of the link that it is run through.
const classicHooks = `#!/usr/bin/env python3
import os, sys
sys.path.insert(0, os.path.join(os.environ["CHARM_DIR"], "lib"))
from charmhelpers.core import hookenv, unitdata

hooks = hookenv.Hooks()

def remember(key, value):
    unitdata.kv().set(key, value)
    unitdata.kv().flush()

@hooks.hook("data-storage-attached")
def attached():
    assert os.path.isdir(hookenv.storage_get("location"))
    remember("storage", hookenv.storage_list("data")[0])

@hooks.hook("install")
def install():
    with open(hookenv.resource_get("notes")) as notes:
        remember("notes", notes.read())

@hooks.hook("leader-elected")
def elected():
    hookenv.leader_set(boss=hookenv.local_unit())

@hooks.hook("config-changed")
def configured():
    config = hookenv.config()
    if config.changed("port") and config.previous("port"):
        hookenv.close_port(config.previous("port"))
    hookenv.open_port(config["port"])
    hookenv.log("configured")
    hookenv.status_set("active", "on port %d" % config["port"])

@hooks.hook("ring-relation-joined")
def joined():
    hookenv.relation_set(greeting="from " + hookenv.local_unit())

@hooks.hook("ring-relation-departed")
def departed():
    if hookenv.departing_unit() != hookenv.local_unit():
        remember("departed", hookenv.departing_unit())

@hooks.hook("report")
def report():
    ring = hookenv.relation_ids("ring")[0]
    greetings = [hookenv.relation_get("greeting", unit, ring) for unit in hookenv.related_units(ring)]
    hookenv.action_set({
        "greetings": ",".join(greetings), "boss": hookenv.leader_get("boss"),
        "ports": ",".join(hookenv.opened_ports()), **unitdata.kv().getrange(""),
    })

hooks.execute(sys.argv)
`

func TestRealCharmhelpers(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t, "--config", noRetries)
	classic := opsProject{t, t.TempDir()}
	classic.write("metadata.yaml", classicMetadata)
	classic.write("config.yaml", "options: {port: {type: int, default: 80}}")
	classic.write("actions.yaml", "report: {}")
	classic.write("hooks/hooks.py", classicHooks)
	classic.write("actions/notes.txt", "from a resource")
	for _, link := range []string{
		"hooks/data-storage-attached", "hooks/install", "hooks/leader-elected", "hooks/config-changed",
		"hooks/ring-relation-joined", "hooks/ring-relation-departed", "actions/report",
	} {
		classic.must(os.Symlink("../hooks/hooks.py", filepath.Join(classic.dir, link)))
	}
	pip := exec.CommandContext(t.Context(), "python3", "-m", "pip", "install", "--no-compile",
		"--target", filepath.Join(classic.dir, "lib"), "charmhelpers==1.2.1")
	if output, err := pip.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	c.Do("deploy", classic.dir, "--resource", "notes="+filepath.Join(classic.dir, "actions", "notes.txt"))
	c.Run("add-unit", "classic")
	c.Do("config", "classic", "port=81")
	wantWorkload(t, c, "classic/1", "active", "on port 81")
	report := opsAction(c, "classic/1", "report")
	for key, want := range map[string]string{
		"greetings": "from classic/0", "boss": "classic/0", "ports": "81/tcp",
		"notes": "from a resource", "storage": "data/1",
	} {
		wantEqual(t, key, report[key], any(want))
	}

	c.Do("remove-unit", "classic/0", "--no-prompt")
	report = opsAction(c, "classic/1", "report")
	wantEqual(t, "the unit that departed", report["departed"], any("classic/0"))
	wantEqual(t, "the new leader", report["boss"], any("classic/1"))
}
