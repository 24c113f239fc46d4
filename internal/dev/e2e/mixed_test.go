package e2e_test

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	clienthome "github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/testbin"
)

// The tests in this file mix the programs of the last release, built from git history, with today's.

// releasedPrograms returns the directory of the last release's programs.
func releasedPrograms(t *testing.T) string {
	t.Helper()
	dir, err := testbin.LastRelease.Programs()
	must(t, err)
	return dir
}

// wantBuild checks that an agent's process runs the plenumd in bin. A version would prove less,
// since a build can be given any.
func wantBuild(t *testing.T, c *e2etest.Controller, agent, bin string) {
	t.Helper()
	sum := func(path string) [sha256.Size]byte {
		program, err := os.ReadFile(path)
		must(t, err)
		return sha256.Sum256(program)
	}
	if sum(fmt.Sprintf("/proc/%d/exe", c.Agent(agent).PID)) != sum(filepath.Join(bin, "plenumd")) {
		t.Fatalf("%s does not run the plenumd of %s", agent, bin)
	}
}

// wantJujuServerName checks that the controller "a" has the certificate that Juju's Go client needs.
func wantJujuServerName(t *testing.T, c *e2etest.Controller) {
	t.Helper()
	record, err := clienthome.Home(c.Home).Controller("a")
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(record.CACert))
	conn, err := tls.Dial("tcp", record.Addresses[0], &tls.Config{RootCAs: roots, ServerName: "juju-apiserver"})
	must(t, err)
	conn.Close()
}

func TestUpgradeFromTheRelease(t *testing.T) {
	t.Parallel()
	released, next := releasedPrograms(t), e2etest.WithVersion(t, nextVersion)
	home := e2etest.New(t)
	oldClient, newClient := home.Using(released), home.Using(next)
	oldClient.Bootstrap("a")
	s := deployShop(t, oldClient)
	wantBuild(t, oldClient, "controller", released)

	// People install the new client first.
	exerciseModel(t, newClient, "first")

	newClient.Refuse("too old for --dry-run", "remove-application", "db", "--dry-run") // which it would ignore
	oldSecret := strings.TrimSpace(newClient.Run("add-secret", "old", "key=value"))
	newClient.Refuse("cannot get \"kettle\" from a hub", "deploy", "kettle")
	newClient.Run("exec", "--machine", "0,1", "true")

	newClient.Run("upgrade-controller")
	wantBuild(t, newClient, "controller", next)
	wantJujuServerName(t, newClient)
	wantText(t, newClient.Run("show-secret", oldSecret, "--reveal"), "key: value")
	wantText(t, newClient.Run("operations", "--machines", "1"), "juju-exec run on machine-0,machine-1")
	renewCertificates(t, newClient, newClient.AwaitNodes("0"))
	changePassword(t, newClient, newClient.AwaitNodes("0"))
	s.wantWorking()
	exerciseModel(t, oldClient, "second")
	exerciseHub(t, newClient)
	oldClient.Kill("machine-1") // so that the old agents also start against the new controller
	s.wantWorking()
	wantBuild(t, oldClient, "machine-0", released)
	wantBuild(t, oldClient, "machine-1", released)

	oldClient.Do("upgrade-model")
	wantBuild(t, oldClient, "machine-0", next)
	wantBuild(t, oldClient, "machine-1", next)
	s.wantWorking()
	wantText(t, oldClient.Run("exec", "--machine", "0", "juju-exec db/0 'echo $JUJU_VERSION'"), "3.6.0")
	exerciseModel(t, oldClient, "third")
	wantEqual(t, "old lines in the log", strings.Count(newClient.Run(wholeLog...), "installed at first"), 2)
	newClient.Run("destroy-model", "shop", "--no-prompt")
}

// A migration needs the same version on both controllers, so today's build is given the release's.
func TestMigrateFromTheRelease(t *testing.T) {
	t.Parallel()
	released, today := releasedPrograms(t), e2etest.WithVersion(t, testbin.LastRelease.Version)
	home := e2etest.New(t)
	oldClient, newClient := home.Using(released), home.Using(today)
	oldClient.Bootstrap("a")
	newClient.Bootstrap("b", "--no-switch")
	s := deployShop(t, oldClient)
	wantBuild(t, oldClient, "controller", released)

	oldClient.Run("migrate", "shop", "b")
	s.moved()
	wantBuild(t, newClient, "controller", today)
	wantBuild(t, newClient, "machine-0", released)
	s.wantWhole()
	wantEqual(t, "old lines in the log", strings.Count(newClient.Run(wholeLog...), "installed at first"), 2)

	// A new machine needs the charm and the resource that the old controller has sent.
	oldClient.Run("destroy-controller", "a", "--no-prompt")
	newClient.Do("add-unit", "db")
	wantEqual(t, "the resource", newClient.Exec("db/2", `cat "$(resource-get seed)"`), "the seed")
}

const (
	exerciseMetadata = `
peers: {ring: ring}
storage: {data: {type: filesystem}}
resources: {page: {type: file, filename: page}}`

	exerciseScript = `case $hook in
		install) open-port 80/tcp; application-version-set 1.10; state-set kept=yes
		juju-log "installing $JUJU_UNIT_NAME" ;;
		leader-elected) leader-set chief=$JUJU_UNIT_NAME; status-set --application active led ;;
		ring-relation-joined) relation-set from=$JUJU_UNIT_NAME ;;
		config-changed) status-set active "$(config-get word) $(cat "$(resource-get page)")" ;;
		collect-metrics) add-metric users=3 ;;
		greet) action-log working; action-set greeting="hello $(action-get name)" ;;
		esac`
)

// exerciseModel takes a new application from deploy to removal. On the way the client, the agents
// and the hook tools use most kinds of call, and what each has sent is read back through another.
func exerciseModel(t *testing.T, c *e2etest.Controller, app string) {
	t.Helper()
	leader, follower := app+"/0", app+"/1"
	charm := func(version string) string {
		return c.Charm(app, exerciseMetadata, exerciseScript, e2etest.Files{
			"config.yaml":  "options: {word: {type: string, default: plain}}",
			"actions.yaml": "greet: {params: {name: {type: string}}}",
			"metrics.yaml": "metrics: {users: {type: gauge, description: Users.}}",
			"page":         "page-" + version,
		})
	}
	first, second := charm("1"), charm("2")
	c.Do("deploy", first, "--resource", "page="+filepath.Join(first, "page"), "--to", "0")
	c.Do("add-unit", app)
	c.Do("config", app, "word=fancy")
	status := c.Status().Applications[app]
	wantEqual(t, "the application's status", status.Status, e2etest.State{Current: "active", Message: "led"})
	wantEqual(t, "the unit's status", status.Units[follower].Workload,
		e2etest.State{Current: "active", Message: "fancy page-1"})
	wantEqual(t, "the open ports", fmt.Sprint(status.Units[follower].Ports), "[80/tcp]")
	wantEqual(t, "whether the first unit leads", status.Units[leader].Leader, true)
	wantEqual(t, "what the follower sees", c.Exec(follower,
		`echo $(state-get kept) $(leader-get chief) \
			$(relation-get -r $(relation-ids ring) from `+leader+`) $(storage-list | wc -l)`),
		"yes "+leader+" "+leader+" 1")
	wantText(t, c.Run("show-unit", leader), "from: "+follower)
	wantText(t, c.Run("run", app+"/leader", "greet", "name=you"), "greeting: hello you")
	wantEqual(t, "a command on a machine", c.Run("exec", "--machine", "0", "echo up"), "up\n")
	awaitOutput(t, c, []string{"metrics", leader}, "users")
	awaitOutput(t, c, wholeLog, "installing "+follower)
	wantText(t, c.Run("engine", "why", leader, "uniter"), "uniter is started")

	uri := strings.TrimSpace(c.Run("add-secret", app, "password=sesame"))
	c.Run("grant-secret", app, app)
	wantEqual(t, "the secret", c.Exec(follower, "secret-get "+uri+" password"), "sesame")
	c.Hooks(follower)
	c.Do("update-secret", app, "password=other")
	c.WantHooks(follower, "secret-changed")

	c.Do("refresh", app, "--path", second, "--resource", "page="+filepath.Join(second, "page"))
	c.WantHooks(follower, "upgrade-charm", "config-changed")
	wantEqual(t, "the status after a refresh", c.Unit(follower).Workload.Message, "fancy page-2")

	// Clients match on these errors.
	c.Refuse("already exists", "deploy", first)
	c.Refuse("not found", "add-unit", "nothing")

	c.Do("remove-unit", leader, "--no-prompt", "--destroy-storage")
	wantEqual(t, "the new leader", c.Exec(follower, "leader-get chief"), follower)
	c.Hooks(follower)
	c.Do("remove-application", app, "--no-prompt", "--destroy-storage")
	c.WantHooks(follower, "data-storage-detaching", "stop", "remove")
}

// The released client removes a node with a plain `plenumd destroy`, and the released plenumd takes that as
// leave to destroy the machines of a node that has no peers.
func TestRestoreAndDestroyWithTheRelease(t *testing.T) {
	t.Parallel()
	released, today := releasedPrograms(t), e2etest.WithVersion(t, testbin.LastRelease.Version)
	for name, mix := range map[string]struct{ client, daemon string }{
		"old client": {released, today}, "old plenumd": {today, released},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, daemon := e2etest.New(t).Using(mix.client), "--agent-binary="+filepath.Join(mix.daemon, "plenumd")
			c.Bootstrap(daemon)
			c.Do("add-machine")
			machine, file := c.Agent("machine-0"), filepath.Join(c.Scratch, "backup.zip")
			c.Run("create-backup", "--filename", file)
			c.Run("restore-backup", file, "--replace", daemon)
			wantBuild(t, c, "controller", mix.daemon)
			wantEqual(t, "the machine's process", c.Agent("machine-0").PID, machine.PID)

			// With the controller down, only plenumd can destroy the machine.
			shutDown(t, c.Agent("controller").DataDir)
			c.Run("destroy-controller", "local", "--no-prompt", "--destroy-all-models")
			c.WantNothingLeft()
		})
	}
}
