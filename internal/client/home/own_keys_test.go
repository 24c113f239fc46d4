package home_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/client/home"
)

func TestOwnKeysSurviveTheJujuCommand(t *testing.T) {
	h := home.Home(t.TempDir())
	saved := home.Controller{Name: "ci", UUID: "u", Cloud: "local", LocalDir: "/srv/machines"}
	saved.Host.Host = "10.0.0.5"
	if err := h.Save(saved, true); err != nil {
		t.Fatal(err)
	}
	const rewritten = "controllers: {ci: {uuid: u, cloud: local}, other: {uuid: v}}\ncurrent-controller: ci\n"
	if err := os.WriteFile(filepath.Join(string(h), "controllers.yaml"), []byte(rewritten), 0o600); err != nil {
		t.Fatal(err)
	}
	if c, err := h.Controller("ci"); err != nil || c.LocalDir != saved.LocalDir || c.Host != saved.Host {
		t.Errorf("got %+v (%v), want the directory and the host of %+v", c, err, saved)
	}
	if c, err := h.Controller("other"); err != nil || c.LocalDir != "" {
		t.Errorf("got %+v (%v), want no directory", c, err)
	}
}
