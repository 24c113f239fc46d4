package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestResources(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	site := func(text string) string {
		path := filepath.Join(c.Scratch, "upload")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return "site=" + path
	}
	charm := c.Charm("web", "resources: {site: {filename: site.tar}, theme: {filename: theme.css}}", `
		case $hook in install | upgrade-charm)
			path=$(resource-get site)
			echo "${path##*/} $(cat "$path")" >"$scratch/got" ;;
		esac`)

	c.Refuse("no such file", "deploy", charm, "--resource", site("one"), "--resource", "theme=/nowhere")
	c.Refuse("not a regular file", "deploy", charm, "--resource", "site="+c.Scratch)
	c.Refuse(`unknown resource "logo": the charm declares site, theme`,
		"deploy", charm, "--resource", "logo="+charm+"/dispatch")
	if status := c.Status(); len(status.Applications)+len(status.Machines) > 0 {
		t.Fatalf("a refused deploy has left %+v", status)
	}

	c.Do("deploy", charm, "--resource", site("one"))
	c.WantHooks("web/0", "install", "leader-elected", "config-changed", "start")
	wantEqual(t, "what install got", c.Read("got"), "site.tar one")
	wantText(t, c.Run("resources", "web"), "site      site.tar   3", "theme     theme.css  -      never")
	c.Refuse("no file has been uploaded", "exec", "--unit", "web/0", "resource-get theme")
	wantEqual(t, "a copy that the charm changed",
		c.Exec("web/0", `echo spoilt >"$(resource-get site)"; cat "$(resource-get site)"`), "one")

	c.Do("attach-resource", "web", site("one"))
	c.WantHooks("web/0")
	c.Refuse(`unknown resource "logo"`, "attach-resource", "web", "logo="+charm+"/dispatch")
	c.Do("attach-resource", "web", site("two"))
	c.WantHooks("web/0", "upgrade-charm", "config-changed")
	wantEqual(t, "what upgrade-charm got", c.Read("got"), "site.tar two")

	c.Do("refresh", "web", "--path", charm, "--resource", site(""))
	c.WantHooks("web/0", "upgrade-charm", "config-changed")
	wantEqual(t, "what the new charm got", c.Read("got"), "site.tar")
}
