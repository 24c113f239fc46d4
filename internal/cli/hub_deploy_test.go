package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/charmhub/hubtest"
	"github.com/plenum-agents/plenum/internal/controller/hubcharms"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
)

// hubRig is a commandRig whose current model uses a stand-in hub, and is for amd64 on any host.
type hubRig struct {
	commandRig
	hub *hubtest.Hub
}

const kettleMeta = "provides: {steam: steam}\nresources: {tea: {type: file, filename: tea.txt}}\n"

func charmFiles(name, meta, version string) map[string]string {
	return map[string]string{
		"metadata.yaml": "name: " + name + "\n" + meta, "dispatch": "#!/bin/sh\n", "version": version,
		"config.yaml": "options: {litres: {type: int, default: 2}}\n",
	}
}

// newHubRig publishes kettle, whose default track is 2. Each of its revisions has the tea of the same number.
func newHubRig(t *testing.T) hubRig {
	r := hubRig{newCommandRig(t), hubtest.New(t)}
	t.Chdir(t.TempDir())
	r.publishKettle(3, "latest/edge")
	r.publishKettle(5, "2/stable", "ubuntu@22.04")
	r.publishKettle(6, "2/stable")
	r.publishKettle(7, "2/stable")
	r.publishKettle(9, "2/edge")
	r.hub.SetDefaultTrack("kettle", "2")
	r.hub.Publish(hubtest.Revision{
		Name: "cup", Revision: 1, Archive: hubtest.Zip(t, charmFiles("mug", "requires: {steam: steam}\n", "1")),
	}, "stable")
	r.addModel("shop")
	return r
}

func (r *hubRig) addModel(name string) {
	r.run("plenum add-model " + name + " --config charmhub-url=" + r.hub.URL + "/")
	var err error
	r.Model, err = r.State.ModelNamed(r.t.Context(), name)
	must(r.t, err)
	if runtime.GOARCH != "amd64" {
		r.run("plenum set-model-constraints arch=amd64")
	}
}

func (r hubRig) publishKettle(revision int, channel string, bases ...string) {
	r.hub.Publish(hubtest.Revision{
		Name: "kettle", Revision: revision, Bases: bases,
		Archive:   hubtest.Zip(r.t, charmFiles("kettle", kettleMeta, fmt.Sprint(revision))),
		Resources: []hubtest.Resource{{Name: "tea", Revision: revision, Content: fmt.Sprint("tea ", revision)}},
	}, channel)
}

// wantCharm checks an application's origin, charm, revision, channel, upgrade and resources.
func (r hubRig) wantCharm(app, want string) {
	r.t.Helper()
	var status shownStatus
	var listed struct{ Resources []shownResource }
	must(r.t, json.Unmarshal([]byte(r.run("plenum status --format json").out), &status))
	must(r.t, json.Unmarshal([]byte(r.run("plenum resources --format json "+app).out), &listed))
	a := status.Applications[app]
	got := fmt.Sprintln(a.CharmOrigin, a.Charm, a.CharmRevision, a.CharmChannel, a.CanUpgradeTo)
	for _, resource := range listed.Resources {
		got += fmt.Sprintf(" %s=%s%s", resource.Name, resource.Origin, resource.Revision)
	}
	if got = strings.Join(strings.Fields(got), " "); got != want {
		r.t.Errorf("%s has %q, want %q", app, got, want)
	}
}

func (r hubRig) wantMessage(line, want string) {
	r.t.Helper()
	if got := r.run(line).err; !strings.Contains(got, want) {
		r.t.Errorf("%s: said %q, want %q", line, got, want)
	}
}

func TestDeployByName(t *testing.T) {
	r := newHubRig(t)
	r.run("plenum deploy kettle --dry-run", "- deploy kettle from ch:amd64/kettle-7 in channel 2/stable")
	r.wantMessage("plenum deploy kettle --config litres=3",
		`"kettle" from ch:amd64/kettle-7 in channel 2/stable, with 1`)
	r.wantCharm("kettle", "charmhub kettle 7 2/stable tea=store7")
	r.run("plenum status", "Channel", "2/stable")
	r.run("plenum deploy ch:kettle old --series jammy --resource tea=3")
	r.wantCharm("old", "charmhub kettle 5 2/stable tea=store3")
	r.run("plenum deploy kettle pinned --revision 6 --channel stable")
	r.wantCharm("pinned", "charmhub kettle 6 2/stable ch:amd64/kettle-7 tea=store7")
	r.run("plenum deploy cup")
	r.wantCharm("mug", "charmhub cup 1 latest/stable")

	for line, want := range map[string]string{
		"teapot":                            `"teapot" not found`,
		"kettle":                            "already exists",
		"kettle x --revision 6":             "needs a channel",
		"kettle x --channel 4":              "no release in channel 4/stable",
		"kettle x --channel a/b/c/d":        "channel",
		"kettle x --base ubuntu@20.04":      "ubuntu@22.04",
		"kettle x --constraints arch=s390x": "s390x",
		"kettle x --resource tea=99":        "has no revision 99",
		"kettle x --resource milk=1":        "milk",
		"kettle x --config pints=1":         "pints",
		"kettle x --overlay o.yaml":         "only for a bundle",
		"kettle x --to 0,1 -n 2":            "differ in base",

		"kettle x --to 1 --base ubuntu@24.04":                   "which runs ubuntu@22.04",
		"kettle x --revision 5 --channel 2 --base ubuntu@24.04": "was built for ubuntu@22.04",
	} {
		r.fail("plenum deploy "+line, 1, want)
	}

	// A machine decides the base, unless no published charm names its system.
	r.run("plenum deploy kettle beside --to 1")
	r.wantCharm("beside", "charmhub kettle 5 2/stable tea=store5")
	var debian string
	r.Change(func(t *state.Txn) (err error) {
		debian, err = t.AddMachine("debian@12", constraints.Value{})
		return err
	})
	r.wantMessage("plenum deploy kettle guest --to "+debian, "Deployed")
	r.fail("plenum deploy kettle forced --base debian@12", 1, "debian@12")
	r.run("plenum deploy kettle forced --base debian@12 --force")
	r.fail("plenum refresh forced --channel edge", 1, "debian@12")
	r.run("plenum refresh forced --channel edge --force-series")
	r.wantCharm("forced", "charmhub kettle 9 2/edge tea=store9")

	// A charm in the working directory wins over the hub's, unless the command asks for the hub.
	writeFiles(t, map[string]string{
		"kettle/metadata.yaml": "name: kettle\n", "kettle/dispatch": "#!/bin/sh\n", "cup/notes.txt": "no charm",
	})
	r.wantMessage("plenum deploy kettle own", "local:kettle-0")
	r.wantMessage("plenum deploy kettle theirs --channel edge", "ch:amd64/kettle-9")
	r.wantMessage("plenum deploy cup cup", "ch:amd64/cup-1")
}

func TestRefreshFromTheHub(t *testing.T) {
	r := newHubRig(t)
	writeFiles(t, map[string]string{
		"own/metadata.yaml": "name: kettle\n" + kettleMeta, "own/dispatch": "#!/bin/sh\n", "green.txt": "green",
	})
	r.run("plenum deploy kettle")
	r.wantMessage("plenum refresh kettle --resource tea=3", "already up-to-date")
	r.wantMessage("plenum refresh kettle", `"tea" moves to revision 7`)

	r.hub.SetDefaultTrack("kettle", "latest")
	r.publishKettle(8, "2/stable")
	check := hubcharms.UpdatesConfig{State: r.State, CacheDir: t.TempDir()}
	must(t, hubcharms.CheckChannels(t.Context(), check, time.Now().Add(-time.Hour)))
	r.wantCharm("kettle", "charmhub kettle 7 2/stable tea=store7")
	must(t, hubcharms.CheckChannels(t.Context(), check, time.Now().Add(time.Hour)))
	r.wantCharm("kettle", "charmhub kettle 7 2/stable ch:amd64/kettle-8 tea=store7")

	for _, step := range [][2]string{
		{"", "charmhub kettle 8 2/stable tea=store8"},
		{"--channel edge", "charmhub kettle 9 2/edge tea=store9"},
		{"--revision 6", "charmhub kettle 6 2/edge ch:amd64/kettle-9 tea=store9"},
		{"--resource tea=3", "charmhub kettle 9 2/edge tea=store3"},
		{"", "charmhub kettle 9 2/edge tea=store9"},
		{"--channel latest/edge --resource tea=green.txt", "charmhub kettle 3 latest/edge tea=upload"},
		{"--channel 2/stable", "charmhub kettle 8 2/stable tea=upload"},
		{"--switch ./own", "local local:kettle-0 0 tea=upload"},
		{"--switch kettle --channel 2/edge --resource tea=7", "charmhub kettle 9 2/edge tea=store7"},
		{"--switch ch:cup --channel stable", "charmhub cup 1 latest/stable"},
	} {
		r.run("plenum refresh kettle " + step[0])
		r.wantCharm("kettle", step[1])
	}

	r.run("plenum deploy ./own own")
	r.fail("plenum refresh own", 1, "its charm is local")
	r.run("plenum deploy kettle old --channel 2 --base ubuntu@22.04")
	r.fail("plenum refresh old --revision 7", 1, "was built for ubuntu@24.04")
	r.fail("plenum refresh old --base ubuntu@24.04", 1, "not for ubuntu@22.04; use --force-base")
	r.run("plenum refresh old --base ubuntu@24.04 --force-base")
	r.run("plenum refresh old --revision 7")
	r.run("plenum attach-resource old tea=3")
	r.wantCharm("old", "charmhub kettle 7 2/stable ch:amd64/kettle-8 tea=store3")
}

func TestSecondDeployNeedsNoHub(t *testing.T) {
	r := newHubRig(t)
	r.hub.Fail(hubtest.Download, hubtest.Fault{Corrupt: true})
	r.fail("plenum deploy kettle", 1, "damaged")
	r.run("plenum deploy kettle")
	downloads := r.hub.Requests(hubtest.Download)
	r.addModel("second")
	r.run("plenum deploy kettle")
	if now := r.hub.Requests(hubtest.Download); now != downloads {
		t.Errorf("a second deploy made %d downloads", now-downloads)
	}

	r.hub.Close()
	r.addModel("third")
	r.fail("plenum deploy kettle", 1, "cannot reach the hub")
	r.run("plenum deploy kettle --revision 7 --channel stable")
	r.wantCharm("kettle", "charmhub kettle 7 2/stable tea=store7")
	r.fail("plenum refresh kettle", 1, "cannot reach the hub")
}

func TestBundlesWithHubCharms(t *testing.T) {
	r := newHubRig(t)
	publish := func(name, text string) {
		r.hub.Publish(hubtest.Revision{
			Name: name, Revision: 2, Archive: hubtest.Zip(t, map[string]string{"bundle.yaml": text}),
		}, "stable")
	}
	r.hub.Publish(hubtest.Revision{
		Name: "lid", Revision: 1, Bases: []string{"ubuntu@22.04", "ubuntu@24.04"},
		Archive: hubtest.Zip(t, charmFiles("lid",
			"subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}\n", "1")),
	}, "stable")
	publish("tea-set", `applications:
  kettle: {charm: kettle, channel: 2/stable, revision: 6, num_units: 1, resources: {tea: 3}}
  old: {charm: "ch:kettle", num_units: 1, to: [0]}
  mug: {charm: cup}
  lid: {charm: lid}
machines: {0: {series: jammy}}
relations: [[kettle, mug], [old, lid]]
`)
	publish("nosy", "applications: {a: {charm: ./own}, b: {charm: cup, annotations: {x: include-file://green.txt}}}")
	writeFiles(t, map[string]string{
		"green.txt": "green",
		"both.yaml": "relations: [[kettle, lid]]",
		"gone.yaml": "applications: {old: {resources: {tea: 99}}}",
		"edge.yaml": "applications: {kettle: {channel: 2/edge, revision: null, resources: {tea: ./green.txt}}}",
	})
	r.fail("plenum deploy tea-set --overlay gone.yaml", 1, `so nothing was changed`)
	r.fail("plenum deploy tea-set --overlay both.yaml", 1, "lid has ubuntu@22.04 and kettle has ubuntu@24.04")
	r.fail("plenum deploy nosy", 1, `cannot read "./own"`)
	r.fail("plenum deploy nosy", 1, `cannot read "green.txt"`)
	r.fail("plenum deploy tea-set --revision 2 --channel stable", 1, "not both")
	r.fail("plenum deploy tea-set -n 2", 1, "with a bundle")

	r.run("plenum deploy tea-set --revision 2", "deploy kettle from ch:amd64/kettle-6 in channel 2/stable")
	r.wantCharm("kettle", "charmhub kettle 6 2/stable ch:amd64/kettle-7 tea=store3")
	r.wantCharm("old", "charmhub kettle 5 2/stable tea=store5")
	r.wantMessage("plenum deploy tea-set", "No changes")

	exported := r.run("plenum export-bundle", "charm: kettle\n    channel: 2/stable\n    revision: 6\n", "tea: 3").out
	if strings.Contains(exported, "litres") || strings.Contains(exported, "series") {
		t.Errorf("the export has what was not asked for:\n%s", exported)
	}
	r.run("plenum export-bundle --include-charm-defaults --include-series", "litres: 2", "series: jammy")
	r.run("plenum export-bundle --filename saved/../files.yaml --charms saved")
	must(t, os.WriteFile("names.yaml", []byte(exported), 0o600))
	r.wantMessage("plenum deploy names.yaml", "No changes")

	r.run("plenum deploy tea-set --overlay edge.yaml", "refresh kettle from ch:amd64/kettle-9 in channel 2/edge")
	r.wantCharm("kettle", "charmhub kettle 9 2/edge tea=upload")

	r.addModel("copy")
	r.run("plenum deploy names.yaml")
	r.run("plenum export-bundle", exported)
	r.hub.Close()
	r.addModel("offline")
	r.run("plenum deploy files.yaml", "saved/kettle_r6.charm")
}

func TestResourceDetails(t *testing.T) {
	r := newHubRig(t)
	r.run("plenum deploy kettle -n 0")
	unit := r.AddUnits("kettle", 2)[0]
	model, err := r.Model.Describe()
	must(t, err)
	blob, err := r.Dial(unit).OpenBlob(t.Context(), model.Applications["kettle"].Resources["tea"].SHA256)
	must(t, err)
	must(t, blob.Close())
	must(t, r.Model.Await(t.Context(), func(v state.View) (bool, error) {
		listed, err := v.Resources("kettle")
		return len(listed.Units[0].Resources) > 0, err
	}))
	r.run("plenum refresh kettle --channel edge")
	got := strings.Join(strings.Fields(r.run("plenum resources kettle --details").out), " ")
	if want := "Unit Resource Revision Expected kettle/0 tea 7 9 kettle/1 tea - 9"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHubSetting(t *testing.T) {
	r := newHubRig(t)
	r.run("plenum model-config charmhub-url", r.hub.URL+"\n")
	r.run("plenum model-config charmhub-url=" + r.hub.URL)
	r.fail("plenum model-config charmhub-url=/elsewhere", 1, "charmhub-url cannot be changed")
	r.fail("plenum model-config --reset charmhub-url", 1, "charmhub-url cannot be changed")
	r.fail("plenum add-model bad --config charmhub-url=ftp://hub", 1, "invalid charmhub-url")

	writeFiles(t, map[string]string{
		"hub/pot/metadata.yaml": "name: pot\n" + kettleMeta, "hub/pot/dispatch": "#!/bin/sh\n",
	})
	source, err := filepath.Abs("hub/pot/version")
	must(t, err)
	r.wantMessage("plenum add-model typo --config charmhub-url="+source, "WARNING this host has no directory")
	r.run("plenum add-model offline --config charmhub-url=hub")
	t.Chdir(t.TempDir())
	r.wantMessage("plenum deploy pot", "in channel latest/stable")
	r.wantMessage("plenum refresh pot", "already up-to-date")
	must(t, os.WriteFile(source, []byte("edited"), 0o600))
	r.wantMessage("plenum refresh pot", "Refreshing")
	r.run("plenum status --format json", `"charm-version":"edited"`)
}
