//go:build real

package e2e_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// Nothing here waits but `plenum wait`: each request must be answered at the first try.
func TestRealOpsWebAppAndDatabase(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	visitors := 0
	visit := func(unit, greeting string) {
		t.Helper()
		visitors++
		wantEqual(t, "the page", c.Get("http://"+c.Unit(unit).Address+":8080"),
			fmt.Sprintf("%s, visitor %d\n", greeting, visitors))
	}

	c.Run("deploy", opsExample(t, "database").dir)
	c.Do("deploy", opsExample(t, "webapp").dir)
	wantWorkload(t, c, "webapp/0", "blocked", "needs a database")
	c.Do("integrate", "webapp", "database")
	visit("webapp/0", "Hello")

	t.Log("The password is needed.")
	primary := c.Unit("database/0").Address + ":7070"
	response, err := http.Post("http://"+primary+"/visits", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	wantEqual(t, "the answer to a stranger", response.StatusCode, http.StatusUnauthorized)
	const readPassword = `secret-get --label password --format json | cut -d '"' -f 4`
	password := c.Exec("database/0", readPassword)

	t.Log("Both scale, and the password can be changed.")
	c.Run("add-unit", "database", "-n", "2")
	c.Run("add-unit", "webapp")
	c.Do("config", "webapp", "greeting=Grüezi")
	wantWorkload(t, c, "database/2", "active", "replica")
	visit("webapp/1", "Grüezi")
	c.Refuse("only the leader", "run", "database/1", "rotate-password")
	c.Do("run", "database/leader", "rotate-password")
	wantEqual(t, "whether a replica has the old password", c.Exec("database/1", readPassword) == password, false)
	visit("webapp/0", "Grüezi")
	if strings.Contains(c.Run("show-unit", "webapp/0", "database/0")+c.Run(wholeLog...), password) {
		t.Error("the password is in a relation or the log")
	}

	t.Log("A replica takes over from a leader that is removed, with all the data.")
	c.Do("remove-unit", "database/0", "--no-prompt")
	wantNoServer(t, primary)
	visit("webapp/0", "Grüezi")
	visit("webapp/1", "Grüezi")
	for name, unit := range c.Status().Applications["database"].Units {
		wantEqual(t, "whether "+name+" is the primary", unit.Workload.Message == "primary", unit.Leader)
		backup := opsAction(c, name, "backup", "name=today")
		wantEqual(t, "the total on "+name, backup["total"], any(strconv.Itoa(visitors)))
		wantEqual(t, "the backup", backup["path"],
			any(c.Exec(name, `ls "$(storage-get -s "$(storage-list data)" location)"/*.backup`)))
	}
	c.Refuse("name", "run", "database/leader", "backup", "name=../out")

	t.Log("The web app stops with its relation, and with its database.")
	front := c.Unit("webapp/0").Address + ":8080"
	c.Do("remove-relation", "webapp", "database")
	wantWorkload(t, c, "webapp/0", "blocked", "needs a database")
	wantNoServer(t, front)
	c.Do("integrate", "webapp", "database")
	visit("webapp/0", "Grüezi")
	c.Do("remove-application", "database", "--no-prompt")
	wantWorkload(t, c, "webapp/1", "blocked", "needs a database")
	wantNoServer(t, front)
	c.Do("remove-application", "webapp", "--no-prompt")
	wantEmpty(t, c)
}

func wantNoServer(t *testing.T, address string) {
	t.Helper()
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		t.Fatalf("%s is still served", address)
	} else if !errors.Is(err, syscall.ECONNREFUSED) {
		t.Fatal(err)
	}
}

func TestRealOpsRefreshKeepsStateAndInstallsNothing(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	listen := func(port string) net.Listener {
		listener, err := net.Listen("tcp", net.JoinHostPort(c.Unit("webapp/0").Address, port))
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	monitor := opsExample(t, "monitor")
	c.Run("deploy", opsExample(t, "webapp").dir)
	c.Do("deploy", monitor.dir)
	c.Do("integrate", "monitor", "webapp")
	misses, found := strings.CutPrefix(c.Unit("monitor/0").Workload.Message, "webapp/0 is down; misses: ")
	if !found || misses == "0" {
		t.Fatalf("the monitor says %+v", c.Unit("monitor/0").Workload)
	}

	// The charm observes none of a refresh's hooks, so only the deferred event can set this status.
	defer listen("8080").Close()
	monitor.edit("src/charm.py", "is up", "is well")
	c.Do("refresh", "monitor", "--path", monitor.dir)
	wantWorkload(t, c, "monitor/0", "active", "webapp/0 is well; misses: "+misses)

	c.Do("deploy", opsExample(t, "webapp").dir, "second")
	awaitOutput(t, c, wholeLog, "ran the upgrade-charm hook")
	awaitOutput(t, c, slices.Concat(wholeLog, []string{"--include", "second/0"}), "ran the start hook")
	wantEqual(t, "the number of installs", strings.Count(c.Run(wholeLog...), "installing Python dependencies"), 1)

	c.Do("remove-relation", "monitor", "webapp")
	wantEqual(t, "the number of subordinates", len(c.Unit("webapp/0").Subordinates), 0)
}

func TestRealOpsExceptionIsShownAndFixed(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t, "--config", noRetries)
	webapp := opsExample(t, "webapp")
	webapp.edit("src/charm.py", `config["port"]`, `config["prot"]`)
	c.Run("deploy", webapp.dir)
	for _, want := range []string{
		`webapp/0`, `hook failed: "config-changed"`, `port = int(self.config["prot"])`, `KeyError: 'prot'`,
	} {
		c.Refuse(want, "wait")
	}

	webapp.edit("src/charm.py", `config["prot"]`, `config["port"]`)
	c.Run("refresh", "webapp", "--path", webapp.dir, "--force-units")
	c.Do("resolved", "webapp/0")
	wantWorkload(t, c, "webapp/0", "blocked", "needs a database")
}

func TestRealOpsPackedCharm(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Run("deploy", opsExample(t, "database").pack())
	c.Run("deploy", opsExample(t, "webapp").pack(), "--config", "port=8081")
	c.Do("integrate", "webapp", "database")
	wantEqual(t, "the page", c.Get("http://"+c.Unit("webapp/0").Address+":8081"), "Hello, visitor 1\n")
	installed, err := os.ReadDir(filepath.Join(c.Agent("machine-0").DataDir, "cache"))
	if err != nil || len(installed) > 0 {
		t.Errorf("the cache has %v (%v), want nothing", installed, err)
	}
}

func TestRealOpsWebsiteLeavesTheHostAlone(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t, "--config", noRetries)
	website := opsExample(t, "website")
	website.edit("src/charm.py", "import subprocess", "subprocess = None") // so that a fault here installs nothing
	website.edit("src/charm.py", "/var/www/html", c.Scratch)
	c.Do("deploy", website.dir)
	wantWorkload(t, c, "website/0", "blocked", "needs a machine of its own: deploy it on lxd or manual")
}

// recordCalls is a sitecustomize.py that notes each program that a charm starts.
const recordCalls = `import os, sys

def record(event, args):
    if event == "subprocess.Popen":
        with open(%q, "a") as calls:
            print(os.path.basename(args[0]), file=calls)

sys.addaudithook(record)
`

func TestRealOpsEveryHookTool(t *testing.T) {
	t.Parallel()
	// Before version 3, ops passes a status message in such a way that a leading hyphen makes it a flag.
	const word = `it's "é" $HOME`
	for requirement, word := range map[string]string{"ops==1.5.5": word, "ops==2.23.1": word, "ops": "--" + word} {
		t.Run(requirement, func(t *testing.T) { tourToolbox(t, requirement, word) })
	}
}

func tourToolbox(t *testing.T, requirement, word string) {
	t.Parallel()
	c := e2etest.Bootstrap(t, "--config", noRetries)
	toolbox := opsExample(t, "toolbox")
	toolbox.write("requirements.txt", requirement+"\n")
	toolbox.write("lib/sitecustomize.py", fmt.Sprintf(recordCalls, filepath.Join(c.Scratch, "calls")))
	toolbox.write("notes.txt", "from a resource")
	c.Do("deploy", toolbox.dir, "--resource", "notes="+filepath.Join(toolbox.dir, "notes.txt"))
	c.Refuse("needs a leader with a partner", "run", "toolbox/0", "tour")

	c.Run("deploy", greeter)
	c.Do("integrate", "toolbox", "greeter")
	results := opsAction(c, "toolbox/0", "tour", "--string-args", "word="+word)
	wantEqual(t, "the resource", results["notes"], any("from a resource"))
	wantText(t, fmt.Sprint(results["cloud"]), "credential-get is not supported")

	c.Do("config", "toolbox", "reboot=true")
	wantText(t, c.Run("show-status-log", "toolbox/0", "-n", "0"), "rebooting")
	wantWorkload(t, c, "toolbox/0", "active", word)
	wantEqual(t, "what the tour committed",
		c.Exec("toolbox/0", `state-get kept; opened-ports; storage-list | wc -l; secret-ids
		relation-get -r "$(relation-ids partner)" word toolbox/0`),
		word+"\n9000/tcp\n2\n"+word)
	awaitOutput(t, c, []string{"metrics", "toolbox"}, "answer", "42")

	known := strings.Fields(c.Exec("toolbox/0", `ls "$(dirname "$(command -v juju-log)")"`))
	wantText(t, strings.Join(known, " "), "juju-log", "unit-get")
	called := strings.Fields(c.Read("calls"))
	for _, tool := range known {
		if !slices.Contains(called, tool) {
			t.Errorf("the toolbox charm does not call %s", tool)
		}
	}
}
