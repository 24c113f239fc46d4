package home_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/client/home"
)

func controller(name string) home.Controller {
	return home.Controller{
		Name: name, Cloud: "local", LocalDir: "/machines", UUID: "c-1", Addresses: []string{"127.0.0.1:17070"},
		CACert: "PEM\nTEXT\n",
		User:   "admin", Password: "secret", Models: map[string]string{"default": "m-1"}, CurrentModel: "default",
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents returns the text of each file under h, and "" for each directory.
func contents(t *testing.T, h home.Home) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(string(h)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		data, _ := os.ReadFile(filepath.Join(string(h), path))
		found[path] = string(data)
		if info, err := entry.Info(); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
		return nil
	}))
	return found
}

func TestFilesAreJujus(t *testing.T) {
	h := home.Home(filepath.Join(t.TempDir(), "new"))
	must(t, h.Save(controller("c"), true))
	want := map[string]string{
		"controllers.yaml": `controllers:
  c:
    uuid: c-1
    api-endpoints: ['127.0.0.1:17070']
    ca-cert: |
      PEM
      TEXT
    cloud: local
    local-dir: /machines
current-controller: c
`,
		"accounts.yaml": "controllers:\n  c:\n    user: admin\n    password: secret\n",
		"models.yaml": `controllers:
  c:
    models:
      admin/default:
        uuid: m-1
        type: iaas
    current-model: admin/default
`,
		"plenum-controllers.yaml": "controllers:\n  c-1:\n    local-dir: /machines\n",

		"cookies":        "",
		"cookies/c.json": "[]\n",
	}
	if diff := cmp.Diff(want, contents(t, h)); diff != "" {
		t.Error(diff)
	}
	got, err := h.Controller("")
	must(t, err)
	if diff := cmp.Diff(controller("c"), got); diff != "" {
		t.Error(diff)
	}

	must(t, h.Remove("c"))
	if left := contents(t, h); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestUnknownKeysAreKept(t *testing.T) {
	h := home.Home(t.TempDir())
	theirs := map[string]string{
		"controllers.yaml": "controllers:\n  old:\n    uuid: u\n    api-endpoints: []\n    ca-cert: x\n" +
			"    agent-version: 3.10\ncurrent-controller: old\nprevious-controller: gone\n",
		"accounts.yaml": "controllers:\n  old:\n    user: bob\n    last-known-access: superuser\n",
		"models.yaml": "controllers:\n  old:\n    models:\n      bob/m:\n        uuid: u\n" +
			"        branch: master\n    previous-model: x\n",
	}
	for name, text := range theirs {
		must(t, os.WriteFile(filepath.Join(string(h), name), []byte(text), 0o600))
	}
	must(t, h.Save(controller("c"), true))
	must(t, h.Remove("c"))
	if diff := cmp.Diff(theirs, contents(t, h)); diff != "" {
		t.Error(diff)
	}
}

func TestPasswordNeverJoinsAnOpenFile(t *testing.T) {
	h := home.Home(t.TempDir())
	path := filepath.Join(string(h), "accounts.yaml")
	must(t, os.WriteFile(path, []byte("controllers: {}\n"), 0o644))
	must(t, h.Save(controller("c"), true))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("accounts.yaml is %v, %v", info, err)
	}
}

func TestBrokenFileIsNotOverwritten(t *testing.T) {
	h := home.Home(t.TempDir())
	broken := map[string]string{"accounts.yaml": "controllers: [\n"}
	must(t, os.WriteFile(filepath.Join(string(h), "accounts.yaml"), []byte(broken["accounts.yaml"]), 0o600))
	if err := h.Reserve(controller("c")); err == nil || !strings.Contains(err.Error(), "accounts.yaml") {
		t.Errorf("got %v, want an error that names the file", err)
	}
	if diff := cmp.Diff(broken, contents(t, h)); diff != "" {
		t.Error(diff)
	}
}

func TestEachNameIsReservedOnce(t *testing.T) {
	h := home.Home(t.TempDir())
	const names, rivals = 4, 3
	won := make(chan string, names*rivals)
	var racing sync.WaitGroup
	for i := range names * rivals {
		racing.Go(func() {
			name := fmt.Sprint("c", i%names)
			if err := h.Reserve(controller(name)); err == nil {
				won <- name
			} else if !strings.Contains(err.Error(), "already exists") {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	close(won)
	if len(won) != names {
		t.Errorf("%d reservations of %d names", len(won), names)
	}
	for name := range won {
		_, err := h.Controller(name)
		must(t, err)
	}
}

func TestBadNames(t *testing.T) {
	h := home.Home(t.TempDir())
	for _, name := range []string{"", ".", "..", "../x", "a/b", "a:b", "-a", strings.Repeat("a", 65)} {
		if h.Reserve(controller(name)) == nil {
			t.Errorf("reserved %q", name)
		}
	}
	if _, err := h.Controller("c"); !errors.Is(err, home.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}
