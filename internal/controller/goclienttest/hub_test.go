package goclienttest_test

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/charmhub/hubtest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
)

func hubCharm(t *testing.T, name, meta string, revision int) []byte {
	return hubtest.Zip(t, map[string]string{
		"metadata.yaml": "name: " + name + "\n" + meta, "dispatch": "#!/bin/sh\n", "version": fmt.Sprint(revision),
		"config.yaml": "options: {litres: {type: int, default: 2, description: How much.}}\n",
	})
}

// kitchenHub has kettle, whose default track is 2; a subordinate; a charm with no known series; and a bundle.
func kitchenHub(t *testing.T) *hubtest.Hub {
	hub := hubtest.New(t)
	const meta = "provides: {steam: steam}\nresources: {tea: {filename: tea.txt}, milk: {filename: milk.txt}}\n"
	for revision, channel := range map[int]string{3: "latest/stable", 7: "2/stable", 9: "2/edge"} {
		hub.Publish(hubtest.Revision{
			Name: "kettle", Revision: revision, Archive: hubCharm(t, "kettle", meta, revision),
			Bases:     []string{"ubuntu@24.04", "ubuntu@22.04"},
			Resources: []hubtest.Resource{{Name: "tea", Revision: revision, Content: "leaf"}},
		}, channel)
	}
	hub.SetDefaultTrack("kettle", "2")
	const subordinate = "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}\n"
	hub.Publish(hubtest.Revision{Name: "lid", Archive: hubCharm(t, "lid", subordinate, 0)}, "stable", "2/edge")
	hub.Publish(hubtest.Revision{
		Name: "urn", Revision: 1, Archive: hubCharm(t, "urn", "", 1), Bases: []string{"ubuntu@26.04"},
	}, "stable")
	hub.Publish(hubtest.Revision{Name: "tea-set", Revision: 2, Archive: hubtest.Zip(t, map[string]string{
		"bundle.yaml": "applications: {kettle: {charm: kettle}}",
	})}, "stable")
	return hub
}

// openWithHub logs in to a new model with the given settings.
func openWithHub(t *testing.T, settings map[string]string) *goclienttest.Client {
	c := controllertest.New(t)
	var err error
	if c.Model, err = c.State.AddModel(t.Context(), "shop", "", settings); err != nil {
		t.Fatal(err)
	}
	m := goclienttest.OpenModel(t, c)
	m.Call("ModelConfig.SetModelConstraints", `{"constraints": {"arch": "amd64"}}`)
	return m
}

// libjujuResolve takes a reference, a track, a risk and a revision.
const libjujuResolve = `{"resolve":[{"reference":%q,"charm-origin":{"source":"charm-hub","architecture":"amd64",
	"track":%q,"risk":%q,"base":{"name":null,"channel":null},"revision":%s}}]}`

// libjujuDeploy takes a URL, a name, a base's channel, a revision and the resources.
const libjujuDeploy = `{"Args":[{"CharmName":%q,"ApplicationName":%q,"base":{"name":"ubuntu","channel":%q},
	"channel":null,"revision":%d,"num-units":1,"ConfigYAML":"%[2]s: {}\n","Cons":null,"Placement":[],"Storage":{},
	"Devices":{},"AttachStorage":[],"endpoint-bindings":null,"resources":%[5]s,"Trust":false,"force":false,
	"DryRun":false}]}`

func TestHubAsLibjuju(t *testing.T) {
	t.Parallel()
	m := openWithHub(t, map[string]string{"charmhub-url": kitchenHub(t).URL})
	m.Speak("Charms", 6)
	resolveAndAdd := func(url, name, track, risk, want string) (origin string) {
		t.Helper()
		origin = m.Call("Charms.ResolveCharms", libjujuResolve, name, track, risk, "null").
			Want(`{"Results": [%s]}`, want).JSON("Results.0.charm-origin")
		for range 2 {
			m.Call("Charms.AddCharm", `{"url": %q, "charm-origin": %s, "force": false}`, url, origin).
				Want(`{"charm-origin": {"id": "<text>", "hash": "<signature>"}}`)
		}
		return origin
	}

	// The client's default is the track latest, and it does not say so again when it deploys.
	resolveAndAdd("ch:amd64/noble/kettle-3", "ch:kettle", "latest", "stable", `{"url": "ch:amd64/kettle-3",
		"supported-series": ["jammy", "noble"], "supported-bases": null,
		"charm-origin": {"source": "charm-hub", "type": "charm", "id": null, "revision": 3, "track": "latest",
			"risk": "stable", "architecture": "amd64", "base": {"name": "ubuntu", "channel": "24.04/stable"}}}`)
	m.Call("Application.DeployFromRepository", libjujuDeploy,
		"ch:amd64/noble/kettle-3", "kettle", "24.04/edge", 3, `{"tea": 7}`).
		Want(`{"Results": [{"Errors": null, "PendingResourceUploads": null, "Info": {"name": "kettle", "revision": 3,
			"channel": "latest/stable", "architecture": "amd64",
			"base": {"name": "ubuntu", "channel": "24.04/stable"}}}]}`)
	m.Call("Resources.ListResources", `{"entities": [{"tag": "application-kettle"}]}`).Want(`{"results": [{
		"resources": [{"name": "milk", "size": 0}, {"name": "tea", "origin": "store", "revision": 7, "size": 4}],
		"charm-store-resources": [{"name": "milk"}, {"name": "tea", "origin": "store", "revision": 7}]}]}`)
	m.Try("Application.DeployFromRepository", libjujuDeploy, "ch:amd64/noble/kettle-3", "other", "20.04", 3, "null").
		Want(`{"Results": [{"Errors": [{"code": "not valid"}]}]}`)

	// With a revision in this origin, the client's refresh would not move.
	m.Call("Application.GetCharmURLOrigin", `{"application": "kettle", "branch": null}`).Want(`{
		"url": "ch:amd64/kettle-3", "charm-origin": {"source": "charm-hub", "id": "<text>", "revision": null,
		"track": "latest", "risk": "stable", "architecture": "amd64", "base": {"name": "ubuntu", "channel": "24.04"}}}`)
	origin := resolveAndAdd("ch:amd64/kettle-9", "ch:amd64/kettle-3", "", "edge",
		`{"url": "ch:amd64/kettle-9", "charm-origin": {"track": "2", "risk": "edge"}}`)
	const pend = `{"tag": "application-kettle", "url": "ch:amd64/kettle-9", "charm-origin": %s, "resources": [
		{"name": "tea", "type": "file", "path": %q, "origin": "store", "revision": -1, "size": null},
		{"name": "milk", "type": "file", "path": "milk.txt", "origin": "store", "revision": -1}]}`
	m.Try("Resources.AddPendingResources", pend, origin, "./mine.txt").WantFailure("not supported", "attach it after")
	ids := m.Call("Resources.AddPendingResources", pend, origin, "tea.txt")
	m.Call("Application.SetCharm", `{"application": "kettle", "channel": null, "charm-url": "ch:amd64/kettle-9",
		"charm-origin": %s, "resource-ids": {"tea": %q, "milk": %q}, "force": false, "force-units": false,
		"force-base": null}`, origin, ids.Text("pending-ids.0"), ids.Text("pending-ids.1"))
	m.Call("Resources.ListResources", `{"entities": [{"tag": "application-kettle"}]}`).
		Want(`{"results": [{"resources": [{"name": "milk"}, {"name": "tea", "revision": 9}]}]}`)

	// A subordinate loses its default unit. Revision 0 exists.
	resolveAndAdd("ch:amd64/noble/lid-0", "ch:lid", "latest", "stable", `{"charm-origin": {"revision": 0}}`)
	m.Call("Application.DeployFromRepository", libjujuDeploy, "ch:amd64/noble/lid-0", "lid", "24.04/stable", 0, "null").
		Want(`{"Results": [{"Errors": null}]}`)

	// For want of a series, the client says jammy.
	resolveAndAdd("ch:amd64/jammy/urn-1", "ch:urn", "latest", "stable", `{"supported-series": []}`)
	m.Call("Application.DeployFromRepository", libjujuDeploy, "ch:amd64/jammy/urn-1", "urn", "22.04/stable", 1, "null").
		Want(`{"Results": [{"Info": {"base": {"channel": "26.04/stable"}}}]}`)
	m.Call("Client.FullStatus", `{"patterns": null}`).Want(`{"applications": {
		"kettle": {"charm": "ch:amd64/kettle-9", "charm-channel": "2/edge", "can-upgrade-to": ""},
		"lid": {"charm": "ch:amd64/lid-0"}}}`)

	m.Try("Charms.ResolveCharms", libjujuResolve, "ch:teapot", "latest", "stable", "null").
		WantFailure("not found", `"teapot"`)
	m.Try("Charms.ResolveCharms", libjujuResolve, "local:web-0", "", "", "0").WantFailure("not valid", "was uploaded")

	origin = m.Call("Charms.ResolveCharms", libjujuResolve, "ch:tea-set", "latest", "stable", "null").
		Want(`{"Results": [{"charm-origin": {"type": "bundle"}}]}`).JSON("Results.0.charm-origin")
	const bundleURL = `{"entities": [{"charm-url": "ch:amd64/noble/tea-set-2", "charm-origin": %s}]}`
	m.Call("Charms.GetDownloadInfos", bundleURL, origin).Want(`{"results": [{"url": "<text>"}]}`)
	m.Try("Charms.AddCharm", `{"url": "ch:amd64/tea-set-2", "charm-origin": %s}`, origin).
		WantFailure("not valid", "is a bundle")
	m.Call("Bundle.GetChangesMapArgs", `{"bundleURL": "tea-set", "yaml": %q}`,
		"applications: {a: {charm: kettle, series: jammy}, b: {charm: kettle, channel: '2', resources: {tea: 3}}}").
		Want(`{"errors": null, "changes": [
			{"id": "addCharm-0", "method": "addCharm", "args": {"charm": "ch:kettle", "channel": "latest/stable",
				"revision": 3, "series": "jammy", "architecture": "amd64"}},
			{"method": "deploy", "args": {"charm": "$addCharm-0", "channel": "latest/stable", "resources": {"tea": 3}}},
			{"method": "addCharm", "args": {"channel": "2/stable", "revision": 7}},
			{"method": "deploy", "args": {"charm": "$addCharm-2", "channel": "2/stable", "resources": {"tea": 3}}}]}`)
}

func TestHubAsTheCommand(t *testing.T) {
	t.Parallel()
	m := openWithHub(t, map[string]string{"charmhub-url": kitchenHub(t).URL})
	const resolve = `{"resolve": [{"reference": %q, "charm-origin": %s, "switch-charm": %t}]}`
	const unresolved = `{"source": "charm-hub", "type": "", "id": "", "risk": "stable", "architecture": "amd64",
		"base": {"name": "", "channel": ""}}`
	origin := m.Call("Charms.ResolveCharms", resolve, "ch:kettle", unresolved, false).
		Want(`{"Results": [{"url": "ch:amd64/kettle-7", "supported-series": null, "supported-bases": [
			{"name": "ubuntu", "channel": "24.04/stable"}, {"name": "ubuntu", "channel": "22.04/stable"}]}]}`).
		JSON("Results.0.charm-origin")

	const deploy = `{"Args": [{"CharmName": "kettle", "ApplicationName": "", "AttachStorage": null, "Cons": {},
		"ConfigYAML": "", "Devices": null, "DryRun": %t, "Placement": null, "Storage": null, "Trust": true, %s}]}`
	m.Call("Application.DeployFromRepository", deploy, true, `"num-units": 1`).
		Want(`{"Results": [{"Errors": null, "Info": {"name": "kettle", "revision": 7, "channel": "2/stable"}}]}`)
	m.Try("Charms.CharmInfo", `{"url": "ch:amd64/kettle-7"}`).WantFailure("not found", "kettle")
	for _, refused := range []string{
		`"resources": {"sugar": "1"}`, `"resources": {"tea": "99"}`, `"channel": "4/edge"`,
	} {
		m.Try("Application.DeployFromRepository", deploy, true, refused).
			Want(`{"Results": [{"Errors": [{"message": "<text>", "code": "<text>"}]}]}`)
	}

	// With a revision and a bare risk, the track is the publisher's default.
	m.Call("Application.DeployFromRepository", deploy, false,
		`"channel": "edge", "revision": 7, "resources": {"milk": "./milk.txt"}`).
		Want(`{"Results": [{"Errors": null, "Info": {"revision": 7, "channel": "2/edge"},
			"PendingResourceUploads": [{"Name": "milk", "Filename": "./milk.txt", "Type": "file"}]}]}`)
	header := http.Header{"Content-Sha384": {fmt.Sprintf("%x", sha512.Sum384([]byte("oat")))}}
	path := "/model/" + strings.TrimPrefix(m.ModelTag, "model-") + "/applications/kettle/resources/milk?pendingid="
	if resp := m.HTTP(http.MethodPut, path, header, strings.NewReader("oat")); resp.Status != http.StatusOK {
		t.Fatalf("cannot upload the resource: %+v", resp)
	}
	m.Call("Application.Get", `{"application": "kettle", "branch": "master"}`).
		Want(`{"application-config": {"trust": {"value": true}}}`)
	m.Call("Client.FullStatus", `{"patterns": null}`).
		Want(`{"applications": {"kettle": {"can-upgrade-to": "ch:amd64/kettle-9", "units": {"kettle/0": {}}}}}`)

	// A refresh. An origin with an ID follows its channel, whatever its revision.
	current := m.Call("Application.GetCharmURLOrigin", `{"application": "kettle", "branch": "master"}`)
	withID := strings.Replace(current.JSON("charm-origin"), "{", `{"revision": 7, `, 1)
	const placement = `{"placements": [{"application": "kettle", "charm-url": %q}]}`
	m.Call("Charms.CheckCharmPlacement", placement, "ch:lid").Want(`{"results": [{}]}`)
	m.Try("Charms.CheckCharmPlacement", placement, "ch:s390x/lid").WantFailure("not valid", "runs on amd64")
	m.Try("Charms.ResolveCharms", resolve, "ch:lid", withID, false).WantFailure("not valid", "another charm")
	m.Call("Charms.ResolveCharms", resolve, "ch:lid", withID, true).Want(`{"Results": [{"url": "ch:amd64/lid-0"}]}`)
	next := m.Call("Charms.ResolveCharms", resolve, current.Text("url"), withID, false).
		Want(`{"Results": [{"url": "ch:amd64/kettle-9", "charm-origin": {"id": %q}}]}`,
			current.Text("charm-origin.id")).
		JSON("Results.0.charm-origin")
	next = m.Call("Charms.AddCharm", `{"url": "ch:amd64/kettle-9", "charm-origin": %s, "force": false}`, next).
		JSON("charm-origin")
	m.Call("Charms.CharmInfo", `{"url": "ch:amd64/noble/kettle-9"}`).Want(`{"url": "ch:amd64/kettle-9", "revision": 9,
		"config": {"litres": {"type": "int", "default": 2, "description": "How much."}},
		"meta": {"name": "kettle", "subordinate": false, "min-juju-version": "0.0.0",
			"provides": {"steam": {"name": "steam", "role": "provider", "interface": "steam", "scope": "global"}},
			"resources": {"tea": {"name": "tea", "type": "file", "path": "tea.txt"}}}}`)
	m.Call("Charms.ListCharmResources", `{"entities": [{"charm-url": "ch:amd64/kettle-9", "charm-origin": %s}]}`, next).
		Want(`{"results": [[{"name": "tea", "type": "file", "origin": "store", "revision": 9, "size": 4,
			"fingerprint": "<text>"}]]}`)
	const setCharm = `{"application": "kettle", "generation": "master", "charm-url": "ch:amd64/kettle-9",
		"channel": "edge", "charm-origin": %s, "force": false, "force-units": false, "force-base": false}`
	m.Try("Application.SetCharm", setCharm, `{"risk": "daily"}`).WantFailure("not valid", "its risk")
	m.Call("Application.SetCharm", setCharm, next)

	// A bundle's application is deployed from the origin that was resolved.
	m.Call("Charms.AddCharm", `{"url": "ch:amd64/kettle-7", "charm-origin": %s, "force": false}`, origin)
	m.Call("Application.Deploy", `{"applications": [{"application": "spare", "charm-url": "ch:amd64/kettle-7",
		"charm-origin": %s, "channel": "stable", "num-units": 0}]}`, origin)
	m.Call("Client.FullStatus", `{"patterns": null}`).Want(`{"applications": {
		"kettle": {"charm": "ch:amd64/kettle-9", "can-upgrade-to": ""}, "spare": {"charm-channel": "2/stable"}}}`)
	exported := m.Call("Bundle.ExportBundle", `{"include-charm-defaults": true, "include-series": true}`).Text("result")
	if !strings.Contains(exported, "litres: 2") || !strings.Contains(exported, "series: noble") {
		t.Errorf("the export lacks what was asked for:\n%s", exported)
	}
}

func TestLocalCharmWithAResource(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	m := goclienttest.OpenModel(t, c)
	charm := c.AddCharm("web", controllertest.Files{"metadata.yaml": "name: web\nresources: {site: {filename: s.txt}}"})
	m.Call("Charms.CharmInfo", `{"url": %q}`, charm).Want(`{"url": "local:web-0", "revision": 0, "meta": {"name": "web",
		"min-juju-version": "0.0.0", "resources": {"site": {"name": "site", "type": "file", "path": "s.txt"}}}}`)
	m.Call("Charms.ListCharmResources", `{"entities": [{"charm-url": %q, "charm-origin": {"source": "local"}}]}`,
		charm).Want(`{"results": [[]]}`)
	id := m.Call("Resources.AddPendingResources", `{"tag": "application-web", "url": "", "macaroon": null,
		"charm-origin": {"source": "", "type": "", "id": "", "base": {"name": "", "channel": ""}},
		"resources": [{"name": "site", "type": "file", "path": "s.txt", "origin": "upload", "revision": 0,
			"fingerprint": null, "size": 0}]}`).Text("pending-ids.0")
	header := http.Header{"Content-Sha384": {fmt.Sprintf("%x", sha512.Sum384([]byte("page")))}}
	m.HTTP(http.MethodPut, "/model/"+c.Model.UUID+"/applications/web/resources/site?pendingid="+id, header,
		strings.NewReader("page"))
	m.Call("Application.Deploy", `{"applications": [{"application": "web", "charm-url": %q, "num-units": 0,
		"charm-origin": {"source": "local", "revision": 0}, "resources": {"site": %q}}]}`, charm, id)
	m.Call("Resources.ListResources", `{"entities": [{"tag": "application-web"}]}`).Want(`{"results": [{
		"resources": [{"name": "site", "origin": "upload", "size": 4}], "charm-store-resources": [{"name": "site"}]}]}`)
}

func TestHubResourceOverTheLimit(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t)
	for revision := 1; revision <= 2; revision++ {
		hub.Publish(hubtest.Revision{
			Name: "urn", Revision: revision, Archive: hubCharm(t, "urn", "resources: {tea: {filename: t}}", revision),
			Resources: []hubtest.Resource{{Name: "tea", Revision: revision, ClaimedSize: 16<<30 + 1}},
		}, "stable")
	}
	m := openWithHub(t, map[string]string{"charmhub-url": hub.URL})
	for asked, found := range map[int]int{-1: 2, 1: 1} { // the channel's, and an earlier one
		m.Try("Resources.AddPendingResources", `{"tag": "application-urn", "url": "ch:amd64/urn-2",
			"resources": [{"name": "tea", "origin": "store", "revision": %d}]}`, asked).
			WantFailure("not valid", fmt.Sprintf(`revision %d of resource "tea" is larger than the limit`, found))
	}
	if n := hub.Requests(hubtest.Download); n > 0 {
		t.Errorf("the hub got %d requests for a download", n)
	}
}

// A blob that was stored earlier could be pruned during a long download, since no record refers to it yet.
func TestHubDeployStoresNothingUntilItHasEverything(t *testing.T) {
	t.Parallel()
	hub, c := hubtest.New(t), controllertest.New(t)
	archive := hubCharm(t, "urn", "resources: {milk: {filename: m}, tea: {filename: t}}", 1)
	hub.Publish(hubtest.Revision{Name: "urn", Revision: 1, Archive: archive, Resources: []hubtest.Resource{
		{Name: "milk", Revision: 1, Content: "whole"}, {Name: "tea", Revision: 1, Content: "leaf", ClaimedSize: 9},
	}}, "stable")
	model, err := c.State.AddModel(t.Context(), "shop", "", map[string]string{"charmhub-url": hub.URL})
	if err != nil {
		t.Fatal(err)
	}
	c.Model = model
	wantStored := func(want bool) {
		t.Helper()
		for _, content := range [][]byte{archive, []byte("whole")} {
			_, err := os.Stat(filepath.Join(c.Agent.Dir(), "blobs", fmt.Sprintf("%x", sha256.Sum256(content))))
			if stored := err == nil; stored != want {
				t.Errorf("the blob of %d bytes: stored is %v, want %v", len(content), stored, want)
			}
		}
	}
	m := goclienttest.OpenModel(t, c)
	const url = "ch:amd64/noble/urn-1"
	m.Try("Application.DeployFromRepository", libjujuDeploy, url, "urn", "24.04", 1, "null").
		Want(`{"Results": [{"Errors": [{"message": %q}]}]}`,
			`cannot download resource "tea": the download is damaged, and was discarded: it has 4 bytes instead of 9`)
	wantStored(false)
	m.Call("Application.DeployFromRepository", libjujuDeploy, url, "urn", "24.04", 1, `{"tea": "./tea.txt"}`).
		Want(`{"Results": [{"Errors": null}]}`)
	wantStored(true)
}

func TestHubThroughTheModelsProxy(t *testing.T) {
	t.Parallel()
	hub, err := url.Parse(kitchenHub(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(hub) }})
	defer proxy.Close()
	// Only the proxy knows this name, which is reserved. A loopback address would never be sent to a proxy.
	m := openWithHub(t, map[string]string{"charmhub-url": "http://hub.invalid", "juju-http-proxy": proxy.URL})
	m.Call("Charms.ResolveCharms", libjujuResolve, "ch:kettle", "2", "edge", "null").
		Want(`{"Results": [{"url": "ch:amd64/kettle-9"}]}`)
}

func TestHubDownloadReportsProgress(t *testing.T) {
	t.Parallel()
	dir, archive, resume := t.TempDir(), hubCharm(t, "urn", "", 1), make(chan struct{})
	if err := os.WriteFile(filepath.Join(dir, "urn_r1.charm"), archive, 0o600); err != nil {
		t.Fatal(err)
	}
	hub := httptest.NewUnstartedServer(nil)
	answers := charmhub.Handler(dir, t.TempDir(), "http://"+hub.Listener.Addr().String())
	hub.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/download/") {
			answers.ServeHTTP(w, r)
			return
		}
		rest := bytes.NewBuffer(archive)
		_, _ = w.Write(rest.Next(100)) // the download fails if a write does
		_ = http.NewResponseController(w).Flush()
		select {
		case <-resume:
			_, _ = rest.WriteTo(w)
		case <-t.Context().Done():
		}
	})
	hub.Start()
	t.Cleanup(hub.Close)

	m := openWithHub(t, map[string]string{"charmhub-url": hub.URL})
	m.Speak("Plenum", 1)
	found := m.Start("Plenum.FindOnHub", `{"name": "urn"}`)
	for !strings.Contains(m.Call("Plenum.Downloads", `{}`).JSON("results"), `"done":100`) {
	}
	m.Call("Plenum.Downloads", `{}`).Want(`{"results": [{"name": "ch:amd64/urn-1", "size": %d}]}`, len(archive))
	close(resume)
	found().Want(`{"url": "ch:amd64/urn-1"}`)
	m.Call("Plenum.Downloads", `{}`).Want(`{"results": []}`)
}
