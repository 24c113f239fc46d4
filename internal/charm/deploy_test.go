package charm_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/dev/damage"
)

func TestDeployKeepsWhatTheCharmMade(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "unit", "charm")
	must(t, charm.Deploy(files{
		"metadata.yaml": minimalMeta,
		"old/deep/file": "", "data/seed": "", "moved/file": "", "src/a.py": "1",
		"to-dir": "-> data", "to-file/x": "", "to-link": "",
	}.pack(t), dir, 1))

	must(t, os.RemoveAll(filepath.Join(dir, "moved")))
	files{
		".unit-state.db": "state", "data/db": "rows", "moved": "-> mine", "mine/file": "kept",
		"src/__pycache__/a.pyc": "",
	}.writeTo(t, dir)

	next := files{
		"metadata.yaml": minimalMeta,
		"src/a.py":      "2", "to-dir/db": "new", "to-file": "", "to-link": "-> src",
	}.pack(t)
	for range 2 {
		must(t, charm.Deploy(next, dir, 2))
		equal(t, list(t, dir), files{
			"metadata.yaml": minimalMeta, "revision": "2\n",
			"src/a.py": "2", "to-dir/db": "new", "to-file": "", "to-link": "-> src",
			".unit-state.db": "state", "data/db": "rows", "moved": "-> mine", "mine/file": "kept",
		})
	}
}

func TestDeployDoesNotWriteThroughLinks(t *testing.T) {
	outside := files{"file": "mine"}.dir(t)
	dir := files{"lib": "-> " + outside, "file": "-> " + outside + "/file"}.dir(t)
	must(t, charm.Deploy(files{"metadata.yaml": minimalMeta, "lib/file": "a", "file": "b"}.pack(t), dir, 0))
	equal(t, list(t, outside), files{"file": "mine"})
	equal(t, list(t, dir), files{"metadata.yaml": minimalMeta, "revision": "0\n", "lib/file": "a", "file": "b"})
}

// A damaged entry stops Deploy there, as a crash would.
func TestDeployAfterAnInterruption(t *testing.T) {
	first := zipOf(t, "a", "-> c", "b/x", "1", "c/x", "1", "d", "1")
	second := files{"a/x": "<a>", "b": "<b>", "c/y": "<c>", "e/f/g": "<e>"}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(second)) {
		pairs = append(pairs, name, second[name])
	}
	whole := zipOf(t, pairs...)

	for _, content := range second {
		for _, last := range [][]byte{first, whole, zipOf(t, "z", "")} {
			dir, clean := t.TempDir(), t.TempDir()
			must(t, charm.Deploy(saveArchive(t, first), dir, 1))
			damaged := bytes.Replace(whole, []byte(content), []byte("???"), 1)
			wantError(t, charm.Deploy(saveArchive(t, damaged), dir, 2), "checksum error")

			must(t, charm.Deploy(saveArchive(t, last), dir, 3))
			must(t, charm.Deploy(saveArchive(t, last), clean, 3))
			equal(t, list(t, dir), list(t, clean))
		}
	}
}

func TestDeployWithADamagedList(t *testing.T) {
	damage.Each(t, func(t *testing.T, spoil func(string)) {
		// Half of the list ends inside the long name, and so spells the name of the charm's own file.
		const long, own = "data-file-of-the-charm", "data-file-of-the"
		dir, archive := t.TempDir(), saveArchive(t, zipOf(t, long, "1"))
		must(t, charm.Deploy(archive, dir, 1))
		must(t, os.WriteFile(filepath.Join(dir, own), []byte("mine"), 0o600))
		spoil(filepath.Join(dir, ".plenum-files"))
		spoil(filepath.Join(dir, long))
		must(t, charm.Deploy(archive, dir, 1))
		equal(t, list(t, dir), files{long: "1", own: "mine", "revision": "1\n"})
	})
}

func TestDeployArchiveFromWindows(t *testing.T) {
	dir := t.TempDir()
	data := zipOf(t, `hooks\`, "", `hooks\db-relation-joined`, "", `actions\backup`, "",
		"dispatch", "", "revision", "5")
	must(t, charm.Deploy(saveArchive(t, data), dir, 7))
	equal(t, list(t, dir), files{
		"hooks/db-relation-joined*": "", "actions/backup*": "", "dispatch*": "", "revision": "7\n",
	})
}
