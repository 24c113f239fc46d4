package charmhub_test

import (
	"archive/zip"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/charmhub/hubtest"
)

// fill downloads each query's release into a new directory.
func fill(t *testing.T, withResources bool, queries ...string) string {
	dir := t.TempDir()
	c, _ := newClient(t, kitchen(t).URL)
	for _, text := range queries {
		d := charmhub.Downloaded{Query: query(text), Resources: map[string]string{}}
		d.Release = must(c.Resolve(t.Context(), d.Query))
		d.Archive = must(c.Download(t.Context(), d.Release.Download, nil))
		for _, r := range d.Release.Resources {
			if withResources {
				d.Resources[r.Name] = must(c.Download(t.Context(), r.Download, nil))
			}
		}
		must(d.Save(t.Context(), filepath.Join(dir, d.Release.FileName())))
	}
	return dir
}

func content(t *testing.T, c *charmhub.Client, f charmhub.File) string {
	return string(must(os.ReadFile(must(c.Download(t.Context(), f, nil)))))
}

func TestFilledDirectoryAnswersAsTheHubDid(t *testing.T) {
	dir := fill(t, true, "kettle channel=latest", "kettle", "kettle arch=ppc64el", "kettle channel=2/edge",
		"kettle channel=2/edge/fix", "breakfast")
	server := httptest.NewUnstartedServer(nil)
	root := "http://" + server.Listener.Addr().String() + "/secret"
	server.Config.Handler = charmhub.Handler(dir, t.TempDir(), root)
	server.Start()
	defer server.Close()

	for _, location := range []string{dir, root} {
		c, _ := newClient(t, location)
		checkAnswers(t, c, kitchenAnswers)
		if got := content(t, c, must(c.Resolve(t.Context(), query("kettle"))).Download); got != string(kettle(t, "7")) {
			t.Errorf("got the archive %q", got)
		}
		if got := content(t, c, must(c.Resource(t.Context(), "kettle", 7, "tea", 5)).Download); got != "tea 5" {
			t.Errorf("got the resource %q", got)
		}
		info := must(c.Info(t.Context(), "kettle", charmhub.Channel{}))
		if info.DefaultRelease.Channel.Name != "2/stable" || len(info.ChannelMap) != 6 ||
			info.Result.Summary != "Boils" {
			t.Errorf("got %+v", info)
		}
		for search, want := range map[charmhub.Search]int{
			{}: 2, {Text: "BOIL"}: 1, {Type: "bundle"}: 1, {Channel: "2/edge"}: 1, {Text: "toast"}: 0,
		} {
			if found := must(c.Find(t.Context(), search)); len(found) != want {
				t.Errorf("%+v: found %d, want %d", search, len(found), want)
			}
		}
	}
	for _, path := range []string{"/v2/charms/find", "/secret/kettle.hub.json", "/secret/download/kettle/..%2Fx"} {
		response, err := http.Get(server.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != http.StatusNotFound {
			t.Errorf("%s: got %s", path, response.Status)
		}
	}
}

func TestOwnBuildWins(t *testing.T) {
	dir := fill(t, true, "kettle")
	c, _ := newClient(t, dir)
	resolve := func(text string) charmhub.Release { return must(c.Resolve(t.Context(), query(text))) }
	var revisions []int
	for _, version := range []string{"mine", "changed", "mine"} {
		write(t, filepath.Join(dir, "kettle.charm"), string(kettle(t, version)))
		for _, text := range []string{"kettle", "kettle channel=9/edge", "kettle revision=7 channel=stable"} {
			r := resolve(text)
			if content(t, c, r.Download) != string(kettle(t, version)) ||
				content(t, c, r.Resources[0].Download) != "tea 3" {
				t.Errorf("%s: got %+v", text, r)
			}
		}
		revisions = append(revisions, resolve("kettle").Revision)
	}
	if revisions[0] == revisions[1] || revisions[0] != revisions[2] {
		t.Errorf("got the revisions %v", revisions)
	}
	if got := resolve("kettle channel=9/edge").Channel.String(); got != "9/edge" {
		t.Errorf("got the channel %s", got)
	}

	write(t, filepath.Join(dir, "kettle.resources", "tea"), "my tea")
	pinned := must(c.Resource(t.Context(), "kettle", 7, "tea", 3))
	got := content(t, c, pinned.Download) + ", " + content(t, c, resolve("kettle").Resources[0].Download)
	if got != "my tea, my tea" {
		t.Errorf("got %q", got)
	}
}

func TestFilesWithoutARecord(t *testing.T) {
	dir := t.TempDir()
	forBase := func(version string) string {
		manifest := "bases: [{name: ubuntu, channel: '" + version + "', architectures: [amd64]}]"
		return string(hubtest.Zip(t, map[string]string{"metadata.yaml": "name: pot", "manifest.yaml": manifest}))
	}
	write(t, filepath.Join(dir, "kettle_r9.charm"), string(kettle(t, "9")))
	write(t, filepath.Join(dir, "kettle_r10.charm"), string(kettle(t, "10")))
	write(t, filepath.Join(dir, "pot_ubuntu@22.04-amd64.charm"), forBase("22.04"))
	write(t, filepath.Join(dir, "pot_ubuntu@24.04-amd64.charm"), forBase("24.04"))
	write(t, filepath.Join(dir, "lunch", "bundle.yaml"), "applications: {}")
	c, _ := newClient(t, dir)
	checkAnswers(t, c, map[string]string{
		"kettle channel=edge": "charm 10 [latest/edge] any base on amd64",
		"kettle revision=9":   "charm 9 [] any base on amd64",
	})
	for _, version := range []string{"22.04", "24.04"} {
		r := must(c.Resolve(t.Context(), query("pot base=ubuntu@"+version)))
		if content(t, c, r.Download) != forBase(version) {
			t.Errorf("%s: got %+v", version, r)
		}
	}
	if r := must(c.Resolve(t.Context(), query("lunch"))); r.Type != charmhub.TypeBundle {
		t.Errorf("got %+v", r)
	}
}

func TestSourceProjectGetsLibrariesFromTheDirectory(t *testing.T) {
	const steam, text = "lib/charms/tea_kettle/v0/steam.py", "LIBPATCH = 4\n"
	dir := t.TempDir()
	write(t, filepath.Join(dir, "cup", "charmcraft.yaml"),
		"name: cup\nbase: ubuntu@24.04\ncharm-libs: [{lib: tea-kettle.steam, version: '0.4'}]\n")
	write(t, filepath.Join(dir, "cup", "src", "charm.py"), "#!/usr/bin/env python3\n")
	c, _ := newClient(t, dir)
	_, err := c.Resolve(t.Context(), query("cup"))
	wantError(t, err, "library tea-kettle.steam 0.4 not found in the offline hub")

	owner := hubtest.Zip(t, map[string]string{"metadata.yaml": "name: tea-kettle", steam: text})
	write(t, filepath.Join(dir, "tea-kettle_r1.charm"), string(owner))
	first := must(c.Resolve(t.Context(), query("cup")))
	archive := must(zip.OpenReader(must(c.Download(t.Context(), first.Download, nil))))
	defer archive.Close()
	if got := string(must(fs.ReadFile(archive, steam))); got != text {
		t.Errorf("got %q", got)
	}
	if _, err := os.Stat(filepath.Join(dir, "cup", "lib")); err == nil {
		t.Error("the library was written into the project")
	}

	same := must(c.Resolve(t.Context(), query("cup")))
	write(t, filepath.Join(dir, "cup", "src", "more.py"), "")
	changed := must(c.Resolve(t.Context(), query("cup")))
	if same.Revision != first.Revision || changed.Revision == first.Revision {
		t.Errorf("got the revisions %d, %d and %d", first.Revision, same.Revision, changed.Revision)
	}
}

func TestFaultsInADirectory(t *testing.T) {
	for want, test := range map[string]struct{ file, content string }{
		"needs a newer Plenum":              {"kettle.hub.json", `{"format":2,"revisions":"other"}`},
		"delete it, and download kettle":    {"kettle.hub.json", ""},
		"is not in the same directory":      {"kettle.hub.json", `{"format":1,"resources":[{"file":"../key"}]}`},
		"has changed since it was download": {"kettle_r7.charm", string(kettle(t, "other"))},
		"is not a track":                    {"kettle.hub.json", `{"format":1,"default-track":"2 "}`},
		"bundle.yaml is empty":              {"kettle/bundle.yaml", ""},
		"kettle.charm is not a charm":       {"kettle.charm", "text"},
		"metadata.yaml":                     {"kettle/metadata.yaml", "name: ["},
	} {
		dir := fill(t, true, "kettle")
		write(t, filepath.Join(dir, test.file), test.content)
		c, _ := newClient(t, dir)
		_, err := c.Resolve(t.Context(), query("kettle"))
		wantError(t, err, want)
	}

	dir := fill(t, false, "kettle")
	record := filepath.Join(dir, "kettle.hub.json")
	write(t, record, "\ufeff"+strings.ReplaceAll(string(must(os.ReadFile(record))), "\n", "\r\n"))
	c, _ := newClient(t, dir)
	_, err := c.Download(t.Context(), must(c.Resolve(t.Context(), query("kettle"))).Resources[0].Download, nil)
	wantError(t, err, `run "plenum download kettle --resources"`)
	_, err = c.Resolve(t.Context(), query("toaster"))
	wantError(t, err, "put your own build there as toaster.charm")

	c, _ = newClient(t, filepath.Join(dir, "absent"))
	_, err = c.Resolve(t.Context(), query("kettle"))
	wantError(t, err, "cannot read the offline hub")
}
