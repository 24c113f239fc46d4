package cli

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/charmhub/hubtest"
)

// TestMain keeps every test away from the real hub, and from the user's cache of downloads.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "plenum-hub-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv(hubVariable, dir)
	os.Setenv("XDG_CACHE_HOME", filepath.Join(dir, ".cache"))
	m.Run()
}

// withKettle starts a hub for the commands that need no controller, and enters an empty directory.
func withKettle(t *testing.T) (*hubtest.Hub, commandRig) {
	hub := hubtest.New(t)
	for revision, channel := range map[int]string{7: "2/candidate", 9: "2/edge"} {
		hub.Publish(hubtest.Revision{
			Name: "kettle", Revision: revision, Bases: []string{"ubuntu@22.04", "ubuntu@24.04"},
			Resources: []hubtest.Resource{{Name: "tea", Revision: revision, Content: fmt.Sprint("tea ", revision)}},
			Archive: hubtest.Zip(t, map[string]string{
				"metadata.yaml": "name: kettle\nsummary: Boils\ndescription: \"One\\nTwo\"\nprovides: {water: hot}\n" +
					"resources: {tea: {filename: my tea.txt}}",
				"config.yaml": "options: {label: {type: string, default: 1.10}, heat: {type: int, default: 100}}",
				"version":     fmt.Sprint(revision),
			}),
		}, channel)
	}
	hub.SetDefaultTrack("kettle", "2")
	t.Setenv(hubVariable, hub.URL)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	return hub, commandRig{t: t}
}

func TestDownloadFillsAnOfflineHub(t *testing.T) {
	hub, r := withKettle(t)
	hub.Fail(hubtest.Refresh, hubtest.Fault{Status: 429, RetryAfter: "0"})
	got := r.run("plenum download ch:kettle --channel candidate --resources --filepath hub/")
	want := `Trying again in 0s, because the hub answered 429 Too Many Requests.
Fetching charm "kettle" revision 7 from channel 2/candidate for ubuntu@24.04 on amd64
Install the "kettle" charm with:
    plenum deploy ./hub/kettle_r7.charm --resource 'tea=./hub/resource_tea_r7_my tea.txt'
`
	if diff := cmp.Diff(want, got.err); diff != "" {
		t.Error(diff)
	}
	r.run("plenum download kettle --channel edge --series jammy --filepath hub")
	archive := r.run("plenum download kettle --revision 9 -").out
	if hub.Requests(hubtest.Download) != 3 {
		t.Errorf("got %d downloads of two archives and a resource", hub.Requests(hubtest.Download))
	}

	hub.Close()
	t.Setenv(hubVariable, "")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	r.run("plenum download kettle --channel edge --charmhub-url hub --filepath mine.charm")
	if saved, err := os.ReadFile("mine.charm"); string(saved) != archive {
		t.Errorf("got %q, %v", saved, err)
	}
	r.run("plenum info kettle --charmhub-url hub", "2/candidate:  7", "2/edge:       9")
	r.run("plenum find boil --charmhub-url hub", "kettle")
}

func TestFailedDownloadSavesNothing(t *testing.T) {
	hub, r := withKettle(t)
	hub.Fail(hubtest.Download, hubtest.Fault{}, hubtest.Fault{Corrupt: true})
	got := r.try("plenum download kettle --channel edge --resources")
	left, _ := os.ReadDir(".")
	if !strings.Contains(got.err, "cannot download resource tea: the download is damaged") || len(left) > 0 {
		t.Errorf("got %+v, and the files %v", got, left)
	}
}

func TestHubCommandsRefuse(t *testing.T) {
	_, r := withKettle(t)
	for line, want := range map[string]string{
		"download kettle":                             "in channel stable of its default track for any base",
		"download kettle pot":                         "one name at a time",
		"download kettle-7":                           "is not the name of a charm",
		"download kettle --revision 7 --channel edge": "cannot use --revision with --channel",
		"download kettle --revision 7 --resources":    "resources belong to a channel",
		"download kettle --revision -2":               "cannot be negative",
		"download kettle --resources -":               `with "-"`,
		"download kettle --base 24.04":                "invalid base",
		"info kettle --series sunny":                  "unknown series",
		"info kettle --channel 2/risky":               "invalid channel",
		"info toaster --charmhub-url .":               "$CHARMHUB_URL overrides --charmhub-url",
		"info toaster":                                `"toaster" not found`,
		"find --type snap":                            "expected charm or bundle",
		"find --columns nx":                           "invalid --columns",
	} {
		if got := r.try("plenum " + line); got.code == 0 || !strings.Contains(got.err, want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestInfoAndFind(t *testing.T) {
	_, r := withKettle(t)
	r.run("plenum info kettle --config", "description: |\n  One\n  Two\n", "water: hot", `Default: "1.10"`,
		"  2/stable:     --\n  2/candidate:  7   2025-03-04  (7)  ", "  2/beta:       ^\n")
	var info hubInfo
	must(t, json.Unmarshal([]byte(r.run("plenum info kettle --series jammy --format json").out), &info))
	edge := info.Channels["2"]["edge"]
	if len(edge) != 1 || edge[0].Revision != 9 || !cmp.Equal(edge[0].Bases, []hubBase{{"ubuntu", "22.04"}}) ||
		info.Charm.Config.Options["heat"].Default != 100.0 || info.Publisher != hubtest.Publisher {
		t.Errorf("got %+v", info)
	}
	r.run("plenum info kettle --arch arm64 --format json", `"channels":{}`)

	r.run("plenum find",
		"Name    Bundle  Version  Publisher       Summary\nkettle  -       7        Example Makers  Boils\n")
	r.run("plenum find kettle --columns nS --category kitchen", "kettle  ubuntu@22.04, ubuntu@24.04")
	r.run("plenum find --type charm --format json", `"name":"kettle"`, `"architectures":["amd64"]`)
	r.run("plenum find toast --format json", "[]")
}

func TestMissingLibrariesComeFromTheHub(t *testing.T) {
	const steam, text = "lib/charms/kettle/v0/steam.py", "LIBPATCH = 4\n"
	r := newCommandRig(t)
	hub, _ := withKettle(t)
	hub.PublishLibrary(hubtest.Library{Charm: "kettle", Name: "steam", Patch: 4, Content: text})
	must(t, os.CopyFS("cup", fstest.MapFS{
		"charmcraft.yaml": {Data: []byte("name: cup\ncharm-libs: [{lib: kettle.steam, version: '0'}]")},
		"src/charm.py":    {Data: []byte("#!/usr/bin/env python3\n")},
	}))
	r.run("plenum pack -p cup -o built")
	built, _ := filepath.Glob("built/cup_*.charm")
	archive, err := zip.OpenReader(strings.Join(built, ""))
	must(t, err)
	defer archive.Close()
	if got, err := fs.ReadFile(archive, steam); string(got) != text {
		t.Errorf("got %q, %v", got, err)
	}

	// deploy asks the model's hub instead.
	if got := r.try("plenum deploy ./cup"); !strings.Contains(got.err, steam+" is missing, and cannot be fetched") {
		t.Errorf("got %+v", got)
	}
	must(t, os.CopyFS(r.HubDir, fstest.MapFS{steam: {Data: []byte(text)}}))
	r.run("plenum deploy ./cup")
	r.run("plenum model-config charmhub-url", r.HubDir)
	if _, err := os.Stat("cup/lib"); err == nil {
		t.Error("the library was written into the project")
	}
}

func TestOwnBuildReplacesAPublishedCharm(t *testing.T) {
	r := newCommandRig(t)
	withKettle(t)
	r.run("plenum download kettle --channel candidate --resources --filepath " + r.HubDir)
	deployed := func() string {
		_, rest, _ := strings.Cut(r.run("plenum status kettle --format yaml").out, "charm-version: ")
		return strings.Fields(rest)[0]
	}
	r.run("plenum deploy kettle --channel candidate --revision 7")
	project := filepath.Join(r.HubDir, "kettle")
	must(t, os.CopyFS(project, fstest.MapFS{"metadata.yaml": {Data: []byte("name: kettle")}}))
	for _, version := range []string{"mine", "changed"} {
		must(t, os.WriteFile(filepath.Join(project, "version"), []byte(version), 0o644))
		r.run("plenum refresh kettle")
		if got := deployed(); got != version {
			t.Errorf("got the version %s, want %s", got, version)
		}
	}
	r.run("plenum deploy kettle pinned --channel candidate --revision 7")
	r.run("plenum status pinned --format yaml", "charm-version: changed")
}

func TestUnderTheNameCharmcraft(t *testing.T) {
	withKettle(t)
	must(t, os.CopyFS(".", fstest.MapFS{"metadata.yaml": {Data: []byte("name: cup")}}))
	for line, want := range map[string]string{
		"pack -v --destructive-mode": "Packed cup_", "pack --verbosity=brief": "Packed cup_",
		"pack --verbosity=loud": "expected quiet", "deploy .": "unknown command", "--help": "Commands:\n  help",
	} {
		var output strings.Builder
		Run(t.Context(), NewCharmcraft(), strings.Fields(line), strings.NewReader(""), &output, &output)
		if !strings.Contains(output.String(), want) {
			t.Errorf("%s: got %q, want %q", line, &output, want)
		}
	}
}

func TestPackLeavesOutItsEarlierResult(t *testing.T) {
	_, r := withKettle(t)
	must(t, os.CopyFS(".", fstest.MapFS{"metadata.yaml": {Data: []byte("name: cup")}}))
	pack := func() string {
		data, err := os.ReadFile(strings.Fields(r.run("plenum pack").err)[1])
		must(t, err)
		return string(data)
	}
	if first := pack(); pack() != first {
		t.Error("the second archive differs")
	}
}
