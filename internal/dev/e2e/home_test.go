package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestLongAndAwkwardHome(t *testing.T) {
	t.Parallel()
	c := e2etest.New(t)
	top := filepath.Join(c.Scratch, `it's "my" $HOME; 50%d [дом] *`)
	c.Home = filepath.Join(top, strings.Repeat(strings.Repeat("long name ", 20)+"/", 10))
	c.Bootstrap()
	charm := filepath.Join(top, "my charm")
	if err := os.CopyFS(charm, os.DirFS(greeter)); err != nil {
		t.Fatal(err)
	}
	c.Do("deploy", charm, "--config", "greeting=1.10")
	wantText(t, c.Unit("greeter/0").Workload.Message, "1.10 from greeter/0")
	wantText(t, c.Run("engine", "why", "greeter/0", "uniter"), "uniter is started")
	c.Run("create-backup", "--filename", filepath.Join(top, "backup"))
	c.Do("restore-backup", filepath.Join(top, "backup"), "--replace")

	// Hook tools are found through PATH, which cannot hold a colon.
	other := e2etest.New(t)
	other.Home = filepath.Join(other.Scratch, "a:b")
	other.Refuse("contains a colon", "bootstrap", "local", "--config", "allow-root=true")
}
