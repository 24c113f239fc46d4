package e2e_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

var newFixture = flag.String("new-fixture", "", "add this `version`'s stored formats to "+fixtureDir)

const fixtureBackup = "backup.zip"

var (
	fixtureTrial = supervisor.Trial{Version: "99.0.0", Attempt: 2, Failure: "it did not start"}
	fixtureHost  = home.Host{SSH: remote.SSH{User: "admin", Host: "host.invalid"}, Address: "192.0.2.7"}
)

// storedFiles are all that a later version must read. A fixture has each, and checkFixture depends on it.
var storedFiles = []string{
	"{controllers,accounts,models}.yaml", "hosts/*/*.json", fixtureBackup,
	"plenum-controllers.yaml", "hub/*.{hub.json,charm}",
	"cluster/controllers.yaml", "cluster/peering.json",
	"**/agent.conf", "**/agent.json", "**/parent.json", "**/upgrade.json",
	"controllers/*/store/member/{snap/db,wal/*.wal}", "controllers/*/blobs/*", "controllers/*/logs/*.log",
	"controllers/*/{server.pem,ca.key}", "controllers/*/secrets.key",
	"**/units/*/charm/**", "**/units/*/unpacked.json", "**/units/*/{storage,resources}/**",
	"**/units/*/journal.json", "**/units/*/meter-status.json",
	"**/units/*/metrics/spool.json", "**/units/*/metrics/[0-9]*",
}

// otherFiles are never read, or are made again, or have a fixture in their own package.
var otherFiles = []string{
	"**/{bin,tools,cookies,ssh}/**", "**/cache", "**/{agent,parent,machine-lock}.log", "**/*.{lock,tmp}",
	"**/{recording,crash,hub-cache,juju}/**", "**/exec.socket",
}

const fixtureCharm = `#!/bin/sh -e
echo $JUJU_DISPATCH_PATH >>ran
case $JUJU_DISPATCH_PATH in
*/ring-relation-created) relation-set from=$JUJU_UNIT_NAME ;;
*/collect-metrics) add-metric users=1 ;;
*/config-changed) if [ -e hang ]; then rm hang; exec sleep 600; fi ;;
esac
`

// makeFixture saves a home whose agents were killed in the middle of a hook.
func makeFixture(t *testing.T, path string) {
	c := e2etest.Bootstrap(t, "--config", "automatically-retry-hooks=false")
	const metadata = `peers: {ring: ring}
provides: {web: http}
storage: {data: {type: filesystem}}
resources: {site: {filename: site}}`
	charm := c.Charm("app", metadata, "", e2etest.Files{
		"dispatch": fixtureCharm, "config.yaml": "options: {word: {default: before}}",
		"actions.yaml": "act:", "metrics.yaml": "metrics: {users: {type: gauge, description: Users.}}",
		"site": "#!/bin/sh\n",
	})
	c.Run("add-model", "other", "--no-switch")
	c.Do("deploy", charm, "--resource", "site="+charm+"/site", "--storage", "data=3G")
	const subordinate = "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}"
	must(t, os.Symlink(c.Charm("kettle", subordinate, ""), filepath.Join(c.Hub, "kettle")))
	c.Do("deploy", "kettle", "--channel", "2/edge")
	c.Run("download", "kettle", "--channel", "2/edge", "--filepath", filepath.Join(c.Home, "hub")+"/")
	defer os.RemoveAll(filepath.Join(c.Home, "hub"))
	c.Do("add-unit", "app", "--to", "0")
	c.Exec("app/0",
		`state-set kept=1.10; leader-set shared=yes; open-port 80; secret-add --owner unit --label mine password=hunter2
		resource-get site; echo stored >"$(storage-get -s data/0 location)/file"; juju-log logged before`)
	c.Run("run", "app/0", "act")
	c.Run("add-secret", "users", "password=sesame")
	c.Run("offer", "app:web")
	c.Run("expose", "app")
	c.Do("set-meter-status", "app", "GREEN")
	awaitOutput(t, c, wholeLog, "logged before")
	awaitOutput(t, c, []string{"metrics", "app/0"}, "users")
	c.Run("create-backup", "--filename", filepath.Join(c.Home, fixtureBackup))

	machineDir := c.Agent("machine-0").DataDir
	unitDir := filepath.Join(machineDir, "units", "unit-app-0")
	c.Exec("app/0", "touch hang")
	c.Run("config", "app", "word=after")
	e2etest.Eventually(t, func() error {
		if _, err := os.Stat(filepath.Join(unitDir, "charm", "hang")); err == nil {
			return errors.New("the hook has not begun")
		}
		journal, _ := os.ReadFile(filepath.Join(unitDir, "journal.json"))
		return contains(string(journal), `"running"`)
	})
	for _, name := range []string{"machine-0", "controller"} {
		defer c.KillUntil(name)()
	}

	// These are too rare or too brief to catch.
	h := home.Home(c.Home)
	known, err := h.Controller("")
	must(t, err)
	must(t, h.RecordHost(known.Models["other"], "7", fixtureHost))
	must(t, supervisor.BeginTrial(machineDir, fixtureTrial, func(string) error { return nil }))
	unsent := []api.Metric{{Key: "users", Labels: map[string]string{"plan": "unsent"}, Value: "2", Time: time.Now()}}
	must(t, files.WriteJSON(filepath.Join(unitDir, "metrics", "9"), unsent))

	saveCluster(t, filepath.Join(c.Home, "cluster"))
	defer os.RemoveAll(filepath.Join(c.Home, "cluster"))

	data := pack(t, os.DirFS(c.Home))
	must(t, errors.Join(h.ForgetHost(known.Models["other"], "7"), os.Remove(filepath.Join(c.Home, fixtureBackup))))
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s is there already, and a fixture must never change", path)
	}
	must(t, os.WriteFile(path, data, 0o644))
}

// saveCluster saves the files in which a controller of three nodes differs. Its stores could
// not be run elsewhere, since etcd records its members' ports.
func saveCluster(t *testing.T, dir string) {
	c := e2etest.Bootstrap(t)
	c.Run("enable-ha")
	must(t, os.Mkdir(dir, 0o700))
	peering := filepath.Join(home.Home(c.Home).NodeDir("local", "1"), "peering.json")
	for _, path := range []string{filepath.Join(c.Home, "controllers.yaml"), peering} {
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), data, 0o600))
	}
}

func pack(t *testing.T, dir fs.FS) []byte {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive, absent := tar.NewWriter(compressed), slices.Clone(storedFiles)
	must(t, fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }
		if err != nil || entry.IsDir() || slices.ContainsFunc(otherFiles, matches) {
			return err
		}
		if absent = slices.DeleteFunc(absent, matches); !slices.ContainsFunc(storedFiles, matches) {
			t.Errorf("%s is in neither storedFiles nor otherFiles", name)
		}
		info, err := entry.Info()
		must(t, err)
		content, err := fs.ReadFile(dir, name)
		must(t, err)
		if strings.HasSuffix(name, ".wal") { // which etcd pads to 64 MB
			content = content[:min(len(content), (len(bytes.TrimRight(content, "\x00"))/4096+2)*4096)]
		}
		must(t,
			archive.WriteHeader(&tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Size: int64(len(content))}))
		_, err = archive.Write(content)
		return err
	}))
	if len(absent) > 0 || t.Failed() {
		t.Fatalf("no fixture is made; the stored files that it lacks are %q", absent)
	}
	must(t, errors.Join(archive.Close(), compressed.Close()))
	return data.Bytes()
}
