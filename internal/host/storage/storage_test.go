package storage_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/host/storage"
)

// host is a directory that has a machine's data directory, and root, where the locations are.
type host struct {
	*testing.T
	units, root string
}

func newHost(t *testing.T) host {
	t.Parallel()
	dir := t.TempDir()
	h := host{t, filepath.Join(dir, "machine [0]", "units"), filepath.Join(dir, "root")}
	h.must(errors.Join(os.MkdirAll(h.units, 0o755), os.Mkdir(h.root, 0o755)))
	return h
}

func (h host) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h host) unit(name string) storage.Unit { return storage.Unit(filepath.Join(h.units, name)) }

func (h host) path(name string) string { return filepath.Join(h.root, name) }

func (h host) write(name string) {
	h.Helper()
	h.must(errors.Join(os.MkdirAll(filepath.Dir(h.path(name)), 0o755), os.WriteFile(h.path(name), nil, 0o644)))
}

func inUse(string) bool { return true }

// attach places and makes an instance, and writes a file in it.
func (h host) attach(u storage.Unit, id, location string) {
	h.Helper()
	h.must(u.PlaceAt(id, h.path(location), inUse))
	dir, err := u.Make(id)
	h.must(err)
	h.must(os.WriteFile(filepath.Join(dir, "file"), nil, 0o644))
}

func (h host) want(paths string) {
	h.Helper()
	var got []string
	h.must(fs.WalkDir(os.DirFS(h.root), ".", func(path string, _ fs.DirEntry, err error) error {
		got = append(got, path)
		return err
	}))
	if got := strings.Join(got[1:], " "); got != paths {
		h.Fatalf("the host has %q, want %q", got, paths)
	}
}

func TestReleaseDeletesOnlyWhatWasMade(t *testing.T) {
	h := newHost(t)
	h.write("old/kept")
	u := h.unit("a")
	h.attach(u, "new/0", "var/deep/new/")
	h.attach(u, "old/1", "old")
	h.attach(u, "beside/2", "srv/data")
	h.write("srv/foreign")
	h.must(os.Symlink(h.path("old"), h.path("srv/data/link")))

	for range 2 {
		h.must(u.Release())
		h.want("old old/file old/kept srv srv/foreign")
	}
	h.write("srv/data/later")
	h.must(u.Release())
	h.want("old old/file old/kept srv srv/data srv/data/later srv/foreign")
}

func TestReleaseFollowsNoLinkThatReplacedAParent(t *testing.T) {
	for _, parent := range []string{"srv", "srv/app"} {
		t.Run(parent, func(t *testing.T) {
			h := newHost(t)
			u := h.unit("a")
			h.attach(u, "data/0", "srv/app/data")
			h.must(errors.Join(os.Rename(h.path(parent), h.path("moved")), os.Symlink(h.path("moved"), h.path(parent))))

			h.must(u.Release())
			if _, err := os.Stat(h.path("srv/app/data/file")); err != nil {
				t.Errorf("what the link leads to is gone: %v", err)
			}
			if _, placed, err := u.Find("data/0"); placed || err != nil {
				t.Errorf("placed is %v, and the error is %v", placed, err)
			}
		})
	}
}

func TestReleaseFollowsALinkThatWasThereBefore(t *testing.T) {
	h := newHost(t)
	h.write("disk/kept")
	h.must(os.Symlink("disk", h.path("srv")))
	h.attach(h.unit("a"), "data/0", "srv/app/data")
	h.must(h.unit("a").Release())
	h.want("disk disk/kept srv")
}

func TestTheLastUnitDeletesSharedParents(t *testing.T) {
	h := newHost(t)
	h.attach(h.unit("a"), "data/0", "srv/data/0")
	h.attach(h.unit("b"), "data/1", "srv/data/1")
	h.must(h.unit("a").Release())
	h.want("srv srv/data srv/data/1 srv/data/1/file")
	h.must(storage.ReleaseAll(h.units))
	h.want("")
}

func TestUnusableLocations(t *testing.T) {
	h := newHost(t)
	h.attach(h.unit("a"), "data/0", "srv/data")
	h.write("file")
	h.must(errors.Join(os.Symlink("srv", h.path("alias")), os.Symlink("nowhere", h.path("dangling"))))
	for location, want := range map[string]string{
		h.path("srv/data"):      "storage data/0 is at",
		h.path("srv/data/logs"): "storage data/0 is at",
		h.path("srv"):           "storage data/0 is at",
		h.path("alias/data"):    "storage data/0 is at",
		h.path("file"):          "is not a directory",
		h.path("file/below"):    "is not a directory",
		h.path("dangling"):      "is not a directory",
		"srv/data":              "not an absolute path",
		"/":                     "the agent's own directory",
		h.units + "/a/charm":    "the agent's own directory",
	} {
		err := h.unit("b").PlaceAt("data/1", location, inUse)
		if reason, _ := errors.AsType[storage.Unusable](err); !strings.Contains(string(reason), want) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
	if _, placed, err := h.unit("b").Find("data/1"); placed || err != nil {
		t.Errorf("placed is %v, and the error is %v", placed, err)
	}
	h.attach(h.unit("b"), "data/1", "srv/database")
}

func TestNewInstanceTakesOverADetachedOne(t *testing.T) {
	h := newHost(t)
	u := h.unit("a")
	h.attach(u, "data/0", "srv/data")
	detached := func(string) bool { return false }
	if err := h.unit("b").PlaceAt("data/1", h.path("srv/data"), detached); err == nil {
		t.Error("another unit has taken the location")
	}
	h.must(u.PlaceAt("renamed/2", h.path("srv/data"), detached))
	h.want("srv srv/data srv/data/file")
	h.must(u.Release())
	h.want("")
}

func TestKilledBeforeTheClaim(t *testing.T) {
	h := newHost(t)
	u := h.unit("a")
	h.must(u.PlaceAt("data/0", h.path("data"), inUse))
	h.must(os.Remove(u.Inside("data/0"))) // only the first of the two links was written
	h.write("data/foreign")

	h.must(u.Release())
	h.attach(u, "data/0", "data")
	h.must(u.Release())
	h.want("data data/file data/foreign")
}

func TestKilledBeforeTheDirectory(t *testing.T) {
	h := newHost(t)
	u := h.unit("a")
	h.must(u.PlaceAt("data/0", h.path("srv/data"), inUse))
	if dir, placed, err := u.Find("data/0"); dir != h.path("srv/data") || !placed || err != nil {
		t.Errorf("got %s, %v, %v", dir, placed, err)
	}
	h.must(u.Release())
	h.want("")
}

func TestStorageOfTheReleaseStaysInItsUnit(t *testing.T) {
	h := newHost(t)
	u := h.unit("a")
	old := filepath.Join(h.units, "a/storage/data/0")
	h.must(os.MkdirAll(old, 0o755))
	if dir, placed, err := u.Find("data/0"); dir != old || !placed || err != nil {
		t.Errorf("got %s, %v, %v", dir, placed, err)
	}
}

func TestDeleteSparesOtherInstances(t *testing.T) {
	h := newHost(t)
	u := h.unit("a")
	h.attach(u, "data/0", "srv/data/0")
	h.attach(u, "data/1", "srv/data/1")
	h.must(u.PlaceInside("logs/2"))
	for _, id := range []string{"data/0", "data/0", "logs/2", "never/3"} {
		h.must(u.Delete(id))
		if _, placed, err := u.Find(id); placed || err != nil {
			t.Errorf("%s: placed is %v, and the error is %v", id, placed, err)
		}
	}
	h.want("srv srv/data srv/data/1 srv/data/1/file")
}
