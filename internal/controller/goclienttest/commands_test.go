package goclienttest_test

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
)

// day is a user's day with the juju command. Each step makes the calls of some commands, in their order, and builds on
// the steps before it.
type day struct {
	*testing.T
	c             *controllertest.Controller
	controller, m *goclienttest.Client
}

var webCharm = controllertest.Files{
	"metadata.yaml": "name: web\nrequires: {sql: sql}\nresources: {site: {type: file, filename: site.tar}}\n" +
		"storage: {logs: {type: filesystem, multiple: {range: 1-3}}}",
	"config.yaml":  "options: {port: {type: int, default: 80}, title: {type: string}}",
	"actions.yaml": "backup: {description: Dump the data}",
}

const localOrigin = `{"source": "local", "type": "charm", "id": "", "revision": 0, "architecture": "amd64",
	"base": {"name": "ubuntu", "channel": "24.04/stable"}}`

func TestEverydayCommands(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	for _, step := range []struct {
		commands string
		calls    func(day)
	}{
		{"add-model, models, show-model, destroy-model", day.models},
		{"model-config", day.modelConfig},
		{"deploy a charm", day.deploy},
		{"refresh, resources, attach-resource", day.refresh},
		{"deploy a bundle", day.deployBundle},
		{"config, trust", day.config},
		{"add-unit, add-machine, integrate", day.grow},
		{"expose, unexpose, constraints, set-constraints, resolved, export-bundle", day.adjust},
		{"status, show-unit, show-status-log, show-application, show-model", day.inspect},
		{"debug-log", day.debugLog},
		{"controllers --refresh, show-controller", day.showController},
		{"storage, show-storage, add-storage", day.storage},
		{"ssh-keys, add-ssh-key, remove-ssh-key, ssh", day.ssh},
		{"actions, run, exec, show-task, operations, show-operation, cancel-task", day.tasks},
		{"the commands for secrets", day.secrets},
		{"offer, offers, show-offer, find-offers, consume, remove-saas, remove-offer", day.offers},
		{"remove-relation, remove-unit, remove-machine, remove-application", day.remove},
		{"change-user-password", day.changePassword},
	} {
		passed := t.Run(step.commands, func(t *testing.T) {
			step.calls(day{t, c.For(t), goclienttest.OpenController(t, c), goclienttest.OpenModel(t, c)})
		})
		if !passed {
			return
		}
	}
}

func (d day) models() {
	d.controller.Call("Cloud.Clouds", `{}`).Want(`{"clouds": {"cloud-none": {"type": "none"}}}`)
	const model = `"name": "shop", "uuid": "<uuid>", "type": "iaas", "controller-uuid": "<uuid>", "life": "alive",
		"owner-tag": "user-admin", "cloud-tag": "cloud-none", "agent-version": "<version>"`
	tag := "model-" + d.controller.Call("ModelManager.CreateModel", `{"name": "shop", "owner-tag": "user-admin",
		"config": {"authorized-keys": %q}, "cloud-tag": "cloud-none"}`, clientKey).Want(`{%s}`, model).Text("uuid")
	const summary = `{"result": {"name": "<text>", "uuid": "<uuid>", "owner-tag": "user-admin", "cloud-tag": "<tag>",
		"user-access": "admin", "status": {"status": "available"},
		"counts": [{"entity": "machines", "count": 0}, {"entity": "units"}]}}`
	d.controller.Call("ModelManager.ListModelSummaries", `{"user-tag": "user-admin", "all": false}`).
		Want(`{"results": [%[1]s, %[1]s, %[1]s]}`, summary)
	d.controller.Call("ModelManager.ModelInfo", oneTag, tag).
		Want(`{"results": [{"result": {%s, "users": [{"user": "admin", "access": "admin"}]}}]}`, model)
	d.controller.Call("ModelManager.ModelStatus", oneTag, tag).Want(`{"models": [{"life": "alive"}]}`)
	d.controller.Call("ModelManager.DestroyModels", `{"models": [{"model-tag": %q}]}`, tag).Want(`{"results": [{}]}`)
	d.controller.Call("ModelManager.ModelStatus", oneTag, tag).Want(`{"models": [{"life": "dying"}]}`)
}

const clientKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB juju-client-key\n"

func (d day) modelConfig() {
	const interval = "update-status-hook-interval"
	d.m.Call("ModelConfig.ModelSet", `{"config": {%q: "1m", "automatically-retry-hooks": false}}`, interval)
	// The client parses this as a whole configuration, which must have these keys.
	d.m.Call("ModelConfig.ModelGet", `{}`).Want(`{"config": {"name": {"value": "default"}, "type": {"value": "none"},
		"uuid": {"value": "<uuid>"}, "agent-version": {"value": "<version>"},
		"automatically-retry-hooks": {"value": false}, %q: {"source": "model"}}}`, interval)
	d.m.Call("ModelConfig.ModelUnset", `{"keys": [%q]}`, interval)
	d.m.Call("ModelConfig.ModelGet", `{}`).Want(`{"config": {%q: {"source": "default"}}}`, interval)
}

func (d day) deploy() {
	d.m.Call("ModelConfig.GetModelConstraints", `{}`).Want(`{"constraints": {}}`)
	url, resource := d.uploadWeb(nil)
	d.m.Call("Application.Deploy", `{"applications": [{"application": "web", "charm-url": %q, "charm-origin": %s,
		"channel": "", "num-units": 1, "config": {"port": "8080", "trust": "true"}, "config-yaml": "",
		"constraints": {}, "resources": {"site": %q}, "Force": false}]}`, url, localOrigin, resource).
		Want(`{"results": [{}]}`)
}

// uploadWeb uploads a charm and its resource, and returns the URL and the pending ID.
func (d day) uploadWeb(changes controllertest.Files) (url, resource string) {
	url = uploadCharm(d.T, d.m, "web", d.c.Pack("web", webCharm, changes))
	d.m.Call("Charms.CharmInfo", `{"url": %q}`, url).Want(`{"url": %q, "meta": {"name": "web",
		"min-juju-version": "0.0.0", "resources": {"site": {"name": "site", "type": "file", "path": "site.tar"}}}}`,
		url)
	resource = d.m.Call("Resources.AddPendingResources", `{"tag": "application-web", "url": "", "macaroon": null,
		"charm-origin": {"source": "", "type": "", "id": "", "base": {"name": "", "channel": ""}},
		"resources": [{"name": "site", "type": "file", "path": "site.tar", "origin": "upload", "revision": 0,
			"fingerprint": null, "size": 0}]}`).Text("pending-ids.0")
	d.putResource("?pendingid="+resource, "page")
	return url, resource
}

func (d day) putResource(query, content string) {
	header := http.Header{
		"Content-Type":        {"application/octet-stream"},
		"Content-Disposition": {"form-data; filename=site.tar"},
		"Content-Sha384":      {fmt.Sprintf("%x", sha512.Sum384([]byte(content)))},
	}
	path := "/model/" + d.c.Model.UUID + "/applications/web/resources/site" + query
	if resp := d.m.HTTP(http.MethodPut, path, header, strings.NewReader(content)); resp.Status != http.StatusOK {
		d.Fatalf("cannot upload the resource: %+v", resp)
	}
}

func (d day) refresh() {
	d.m.Call("Application.GetCharmURLOrigin", `{"application": "web", "branch": "master"}`).
		Want(`{"url": "local:web-0", "charm-origin": {"source": "local"}}`)
	url, resource := d.uploadWeb(controllertest.Files{"new": ""})
	d.m.Call("Application.SetCharm", `{"application": "web", "generation": "master", "charm-url": %q, "channel": "",
		"charm-origin": {"source": "local", "type": "charm", "id": "", "revision": 1, "architecture": "amd64",
			"base": {"name": "", "channel": ""}}, "config-settings": {"port": "8080"}, "force": false,
		"force-units": false, "force-base": false, "resource-ids": {"site": %q}}`, url, resource)
	d.putResource("", "a longer page")
	d.m.Call("Resources.ListResources", oneTag, "application-web").Want(`{"results": [
		{"resources": [{"name": "site", "size": 13}], "charm-store-resources": [{"name": "site"}]}]}`)
}

func (d day) deployBundle() {
	d.m.Call("Spaces.ListSpaces", `{}`).Want(`{"results": [{"id": "0", "name": "alpha", "subnets": []}]}`)
	d.m.Call("Client.FullStatus", wholeStatus)
	d.m.Call("Annotations.Get", `{"entities": [{"tag": "machine-0"}, {"tag": "application-web"}]}`).
		Want(`{"results": [{"entity": "machine-0"}, {"entity": "application-web"}]}`)
	d.m.Call("ModelConfig.Sequences", `{}`).Want(`{"sequences": {"machine": 1, "application-web": 1}}`)
	d.m.Call("Application.CharmConfig", `{"args": [{"application": "web", "branch": "master"}]}`).
		Want(`{"Results": [{"config": {"port": {"source": "user", "value": 8080},
			"title": {"source": "unset", "value": null}, "trust": null}}]}`)
	d.m.Call("Application.GetConstraints", oneTag, "application-web").Want(`{"results": [{"constraints": {}}]}`)
	watcher := d.m.Call("Client.WatchAll", `{}`).Text("watcher-id")

	url := uploadCharm(d.T, d.m, "db", d.c.Pack("db", sqlProvider))
	d.m.Call("Application.Deploy", `{"applications": [{"application": "db", "charm-url": %q, "charm-origin": %s,
		"channel": "", "num-units": 0, "config-yaml": "db: {}\n", "constraints": {"arch": "amd64"},
		"endpoint-bindings": {"": "alpha"}, "Force": false}]}`, url, localOrigin)
	d.m.Call("Application.Expose", `{"application": "db", "exposed-endpoints": {"": {}}}`)
	const annotate = `{"annotations": [{"entity": %q, "annotations": {"gui-x": "1"}}]}`
	d.m.Call("Annotations.Set", annotate, "application-db").Want(`{"results": []}`)
	d.m.Try("Annotations.Set", annotate, "application-other").WantFailure("not found", "other")
	d.addMachine("1")
	d.m.Call("Application.AddUnits", `{"application": "db", "num-units": 1,
		"placement": [{"scope": "#", "directive": "1"}]}`).Want(`{"units": ["db/0"]}`)
	d.m.Call("AllWatcher.Next "+watcher, `{}`)
	d.m.Call("AllWatcher.Stop "+watcher, `{}`)
}

func (d day) addMachine(id string) {
	d.m.Call("MachineManager.AddMachines", `{"params": [{"base": {"name": "ubuntu", "channel": "24.04/stable"},
		"constraints": {}, "jobs": ["JobHostUnits"], "parent-id": "", "container-type": "", "instance-id": "",
		"nonce": "", "hardware-characteristics": {}, "addresses": null}]}`).Want(`{"machines": [{"machine": %q}]}`, id)
}

func (d day) config() {
	const get = `{"application": "web", "branch": "master"}`
	d.m.Call("Application.SetConfigs", `{"Args": [{"application": "web", "generation": "master",
		"config": {"title": "Shop"}, "config-yaml": ""}]}`).Want(`{"results": [{}]}`)
	d.m.Call("Application.UnsetApplicationsConfig",
		`{"Args": [{"application": "web", "branch": "master", "options": ["port"]}]}`).Want(`{"results": [{}]}`)
	d.m.Call("Application.Get", get).Want(`{"application": "web", "charm": "web",
		"config": {"title": {"value": "Shop"}, "port": {"value": 80, "source": "default"}},
		"application-config": {"trust": {"value": true}}}`)
}

func (d day) grow() {
	d.m.Call("Application.AddUnits", `{"application": "web", "num-units": 1, "placement": null}`).
		Want(`{"units": ["web/1"]}`)
	d.addMachine("3")
	d.m.Call("Application.AddRelation", `{"endpoints": ["web", "db"]}`).
		Want(`{"endpoints": {"web": {"name": "sql", "role": "requirer"}, "db": {"name": "sql", "scope": "global"}}}`)
}

func (d day) adjust() {
	d.m.Call("Application.Expose", `{"application": "web"}`)
	d.m.Call("Application.Unexpose", `{"application": "db", "exposed-endpoints": null}`)
	d.m.Call("Application.SetConstraints", `{"application": "web", "constraints": {"mem": 1024}}`)
	d.m.Call("Application.GetConstraints", oneTag, "application-web").
		Want(`{"results": [{"constraints": {"mem": 1024}}]}`)
	d.m.Call("Application.ResolveUnitErrors", `{"tags": {"entities": null}, "retry": true, "all": true}`)
	d.m.Try("Application.ResolveUnitErrors", `{"tags": %s, "retry": true}`, `{"entities": [{"tag": "unit-web-0"}]}`).
		WantFailure("not valid", "web/0")
	d.m.Call("Bundle.ExportBundle", `{}`).Want(`{"result": "<text>"}`)
}

func (d day) inspect() {
	d.m.Call("Client.FullStatus", `{"patterns": ["web"]}`).Want(`{"controller-timestamp": "<time>",
		"model": {"name": "default", "type": "iaas", "cloud-tag": "cloud-none", "version": "<version>"},
		"machines": {"0": {"id": "0", "base": {"name": "ubuntu"}}},
		"applications": {"web": {"charm": "local:web-1", "exposed": true, "units": {"web/0": {"machine": "0"}}}}}`)
	d.m.Call("Application.UnitsInfo", oneTag, "unit-web-0").
		Want(`{"results": [{"result": {"tag": "unit-web-0", "charm": "<text>", "machine": "0"}}]}`)
	d.m.Call("Client.StatusHistory", `{"requests": [{"historyKind": "unit", "size": 0, "tag": "unit-web-0",
		"filter": {"size": 20, "date": null, "delta": null, "exclude": null}}]}`).
		Want(`{"results": [{"history": {}}]}`).Text("results.0.history.statuses.0.since")
	d.m.Call("Application.ApplicationsInfo", oneTag, "application-web").
		Want(`{"results": [{"result": {"tag": "application-web", "charm": "web", "principal": true}}]}`)
	d.controller.Call("ModelManager.ModelInfo", oneTag, d.m.ModelTag).
		Want(`{"results": [{"result": {"machines": [{"id": "0"}, {"id": "1"}, {"id": "2"}, {"id": "3"}]}}]}`)
}

func (d day) debugLog() {
	_, first, err := d.m.Stream("/model/" + d.c.Model.UUID + "/log?backlog=10&maxLines=1").Read(d.Context())
	if err != nil || string(first) != "{}\n" {
		d.Errorf("the stream starts with %q (%v), want an empty error", first, err)
	}
}

func (d day) showController() {
	d.controller.Call("Controller.AllModels", `{}`).Text("user-models.0.model.owner-tag")
	d.controller.Call("Controller.ModelStatus", oneTag, d.m.ModelTag).
		Want(`{"models": [{"hosted-machine-count": 4, "application-count": 2, "unit-count": 3}]}`)
	d.controller.Call("Controller.GetControllerAccess", oneTag, "user-admin").
		Want(`{"results": [{"result": {"access": "superuser"}}]}`)
	d.controller.Call("Controller.ControllerVersion", `{}`).Want(`{"version": "<version>"}`)
	d.controller.Call("Controller.MongoVersion", `{}`)
	d.controller.Call("Controller.IdentityProviderURL", `{}`)
	d.controller.Call("ModelConfig.ModelGet", `{}`).Want(`{"config": {"name": {"value": "controller"}}}`)
}

func (d day) storage() {
	const all, two = `{"filters": [{}]}`, `{"results": [{"result": [{}, {}]}]}`
	d.m.Call("Storage.ListFilesystems", all).Want(two)
	d.m.Call("Storage.ListVolumes", all).Want(`{"results": [{}]}`)
	d.m.Call("Storage.ListStorageDetails", all).Want(two)
	d.m.Call("Storage.StorageDetails", oneTag, "storage-logs-0").
		Want(`{"results": [{"result": {"storage-tag": "storage-logs-0", "owner-tag": "unit-web-0"}}]}`)
	d.m.Call("Storage.AddToUnit", `{"storages": [{"unit": "unit-web-0", "name": "logs", "storage": {"count": 1}}]}`).
		Want(`{"results": [{"result": {"storage-tags": ["storage-logs-2"]}}]}`)
	d.m.Call("Client.FullStatus", `{"patterns": null, "include-storage": true}`).Want(`{"storage": [{}, {}, {}]}`)
}

func (d day) ssh() {
	key := strings.Replace(clientKey, "juju-client-key\n", "me@host", 1)
	d.m.Call("KeyManager.AddKeys", `{"user": "admin", "ssh-keys": [%q]}`, key)
	d.m.Call("KeyManager.ListKeys", `{"entities": {"entities": [{"tag": "admin"}]}, "mode": true}`).
		Want(`{"results": [{"result": [%q]}]}`, key)
	d.m.Call("KeyManager.DeleteKeys", `{"user": "admin", "ssh-keys": ["me@host"]}`)

	d.m.Call("SSHClient.Proxy", `{}`).Want(`{"use-proxy": false}`)
	d.c.AddUnits("db", 1, "1") // which provisions the machines
	must(d.T, d.c.Dial("0").Machine().ReportKeys(d.Context(), api.KeysReport{HostKeys: []string{key}}))
	d.m.Call("SSHClient.AllAddresses", oneTag, "unit-web-0").Want(`{"results": [{"addresses": ["127.0.0.1"]}]}`)
	d.m.Call("SSHClient.PublicKeys", oneTag, "unit-web-0").Want(`{"results": [{"public-keys": ["<text>"]}]}`)
}

func (d day) changePassword() {
	d.controller.Call("UserManager.SetPassword", `{"changes": [{"tag": "user-admin", "password": "a-new-password"}]}`).
		Want(`{"results": [{}]}`)
}

func (d day) tasks() {
	d.m.Call("Action.ApplicationsCharmsActions", oneTag, "application-web").Want(`{"results": [{
		"application-tag": "application-web", "actions": {"backup": {"description": "Dump the data", "params": {}}}}]}`)
	d.m.Call("Action.EnqueueOperation", runBackup, "unit-web-0").Want(`{"operation": "operation-1"}`)
	d.m.Try("Action.EnqueueOperation", runBackup, "web/leader").WantFailure("not found", "leader")
	watcher := d.m.Call("Action.WatchActionsProgress", oneTag, "action-2").Text("results.0.watcher-id")
	d.m.Call("StringsWatcher.Stop "+watcher, `{}`)
	d.m.Call("Action.Run", `{"commands": "id", "timeout": 0, "units": ["web/0"], "parallel": true,
		"execution-group": ""}`).Want(`{"actions": [{"action": {"tag": "action-4"}}]}`)
	d.m.Call("Action.RunOnAllMachines", `{"commands": "id", "timeout": 0}`).Want(`{"actions": [{}, {}, {}, {}]}`)
	d.m.Call("Action.Cancel", oneTag, "action-2")
	d.m.Call("Action.Actions", oneTag, "action-2").Want(`{"results": [{"status": "cancelled"}]}`)
	d.m.Call("Action.Operations", oneTag, "operation-1").Want(`{"results": [{"status": "cancelled"}]}`)
	d.m.Call("Action.ListOperations", `{"offset": 0, "limit": 50}`).Want(`{"results": [{}, {}, {}]}`)
}

func (d day) secrets() {
	uri := d.m.Call("Secrets.CreateSecrets", `{"args": [{"label": "login", "description": "For the shop",
		"content": {"data": {"token": "b25l"}, "checksum": ""}, "owner-tag": ""}]}`).
		Want(`{"results": [{"result": "<secret>"}]}`).Text("results.0.result")
	d.m.Call("Secrets.UpdateSecrets", `{"args": [{"content": {"data": {"token": "dHdv"}, "checksum": ""},
		"uri": "", "existing-label": "login"}]}`).Want(`{"results": [{}]}`)
	d.m.Call("Secrets.GrantSecret", `{"uri": "", "label": "login", "applications": ["web", "db"]}`).
		Want(`{"results": [{}, {}]}`)
	d.m.Call("Secrets.RevokeSecret", `{"uri": %q, "label": "", "applications": ["db"]}`, uri).Want(`{"results": [{}]}`)
	d.m.Call("Secrets.ListSecrets", `{"show-secrets": false, "filter": {}}`).
		Want(`{"results": [{"uri": %q, "owner-tag": "<tag>", "latest-revision": 2, "value": null}]}`, uri)
	d.m.Call("Secrets.ListSecrets", `{"show-secrets": true, "filter": {"label": "login"}}`).Want(`{"results": [
		{"value": {"data": {"token": "dHdv"}}, "access": [{"target-tag": "application-web", "scope-tag": "<tag>"}]}]}`)
	d.m.Call("Secrets.RemoveSecrets", `{"args": [{"uri": "", "label": "login"}]}`).Want(`{"results": [{}]}`)
}

func (d day) offers() {
	d.controller.Call("ApplicationOffers.Offer", offerRequest, d.m.ModelTag).Want(`{"results": [{}]}`)
	for _, method := range []string{"ListApplicationOffers", "FindApplicationOffers"} {
		d.controller.Call("ApplicationOffers."+method, `{"Filters": [{%s}]}`, blankFilter).
			Want(`{"results": [%s]}`, dbOffer)
	}
	const url = `"offer-urls": ["admin/default.main-db"]`
	d.controller.Call("ApplicationOffers.ApplicationOffers", `{%s, "bakery-version": 3}`, url).
		Want(`{"results": [{"result": %s}]}`, dbOffer)
	consumer := goclienttest.OpenModel(d.T, d.c.NewModel(d.T))
	consume(d.controller, consumer)
	consumer.Call("Client.FullStatus", wholeStatus).
		Want(`{"remote-applications": {"main-db": {"offer-url": "ci:admin/default.main-db"}}}`)
	consumer.Call("Application.DestroyConsumedApplications",
		`{"applications": [{"application-tag": "application-main-db", "force": true, "max-wait": 0}]}`).
		Want(`{"results": [{}]}`)
	d.controller.Call("ApplicationOffers.DestroyOffers", `{%s, "force": true}`, url).Want(`{"results": [{}]}`)
}

func (d day) remove() {
	d.m.Call("Application.DestroyRelation", `{"endpoints": ["web", "db"], "relation-id": 0}`)
	d.m.Call("Application.AddRelation", `{"endpoints": ["web", "db"]}`)
	d.m.Try("Application.DestroyRelation", `{"relation-id": 0}`).WantFailure("not found", "relation")
	d.m.Call("Application.DestroyRelation", `{"relation-id": 1, "force": true}`)
	d.m.Call("Client.FullStatus", wholeStatus).Want(`{"relations": []}`)
	const removed = `{"results": [{"info": {}}]}`
	d.m.Call("Application.DestroyUnit", `{"units": [{"unit-tag": "unit-web-1"}]}`).Want(removed)
	d.m.Call("MachineManager.DestroyMachineWithParams", `{"machine-tags": ["machine-3"], "keep": true}`).Want(removed)
	d.m.Call("Application.DestroyApplication",
		`{"applications": [{"application-tag": "application-web", "force": false}]}`).Want(removed)
}
