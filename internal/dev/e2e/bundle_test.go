package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestBundles(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	write := func(name, text string) string {
		path := filepath.Join(c.Scratch, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	config := e2etest.Files{
		"config.yaml": "options: {motd: {type: string}, release: {type: string}, port: {type: int}}",
	}
	db := filepath.Base(c.Charm("db", "provides: {sql: sql}\nstorage: {data: {type: filesystem}}", ""))
	web := filepath.Base(c.Charm("web",
		"requires: {db: sql}\nresources: {page: {type: file, filename: page}}", "", config))
	write("motd", "hello\n")
	write("bundle.yaml", fmt.Sprintf(`applications:
  db: {charm: ./%s, num_units: 1, to: [0], annotations: {owner: qa}}
  web:
    charm: ./%s
    num_units: 1
    to: [db/0]
    trust: true
    expose: true
    options: {motd: include-file://motd, release: 1.10}
    resources: {page: ./motd}
machines: {0: {annotations: {rack: a}}}
relations: [[web, db]]
`, db, web))
	overlay := write("overlay.yaml",
		"applications: {db: {offers: {store: {endpoints: [sql]}}}, web: {options: {port: 80}}}")
	deploy := []string{"deploy", c.Scratch, "--overlay", overlay, "--trust"}

	c.Refuse("bundle.yaml:7: applications.web.trust", "deploy", c.Scratch)
	c.Refuse("ghost.yaml:1: applications.ghost: no charm is given",
		append(deploy, "--overlay", write("ghost.yaml", "applications: {ghost: {num_units: 1}}"))...)
	c.Refuse("not a regular file", append(deploy,
		"--overlay", write("zero.yaml", "applications: {web: {options: {motd: include-file:///dev/zero}}}"))...)
	c.Refuse("put the setting in an overlay", append(deploy, "-n", "2")...)
	plan := c.Run(append(deploy, "--dry-run")...)
	c.Refuse("no applications", "export-bundle")

	wantEqual(t, "what was done", c.Run(deploy...), plan)
	c.Wait()
	wantEqual(t, "what web sees",
		c.Exec("web/0", `config-get motd; config-get release; cat "$(resource-get page)"; relation-list -r 0`),
		"hello\n1.10\nhello\ndb/0")
	wantEqual(t, "the number of machines", len(c.Status().Machines), 1)
	wantEqual(t, "what a second deploy does", c.Run(deploy...), "")
	wantEqual(t, "what its own export does", c.Run("deploy", write("own.yaml", c.Run("export-bundle")), "--trust"), "")

	// Another model is made from the export, and then consumes the first one's offer.
	save := []string{
		"export-bundle", "--filename", filepath.Join(c.Scratch, "saved", "bundle.yaml"),
		"--charms", filepath.Join(c.Scratch, "saved", "charms"),
	}
	c.Run(save...)
	saved := c.Read("saved/bundle.yaml")
	wantText(t, saved, `release: "1.10"`, "rack: a", "store:")
	c.Run("add-model", "copy")
	c.Do("deploy", filepath.Join(c.Scratch, "saved"), "--trust")
	c.Run(save...)
	wantEqual(t, "the copy's export", c.Read("saved/bundle.yaml"), saved)
	guest := write("guest.yaml", fmt.Sprintf(`saas: {far: {url: default.store}}
applications: {guest: {charm: ./%s}}
relations: [[guest, far]]`, web))
	c.Do("deploy", guest)
	wantText(t, c.Run("export-bundle"), "url: admin/default.store", "far:sql")
	wantEqual(t, "what a second deploy does", c.Run("deploy", guest), "")

	// Edits reach the first model, whose consumer is no part of its bundle.
	c.Run("switch", "default")
	wantEqual(t, "what its own export does", c.Run("deploy", write("own.yaml", c.Run("export-bundle")), "--trust"), "")
	write("motd", "goodbye\n")
	write(db+"/version", "2")
	wantText(t, c.Run(deploy...), "refresh db", "attach ", "set options of web: motd")
	c.Wait()
	wantEqual(t, "the new page", c.Exec("web/0", `cat "$(resource-get page)"`), "goodbye")
}
