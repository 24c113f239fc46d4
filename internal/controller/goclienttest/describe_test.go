package goclienttest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
	"github.com/plenum-agents/plenum/internal/version"
)

func TestShowController(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("web", 2)
	own := goclienttest.OpenController(t, c)
	const model = `{"model": {"name": "<text>", "uuid": "<uuid>", "type": "iaas", "owner-tag": "user-admin"}}`
	own.Call("Controller.AllModels", `{}`).Want(`{"user-models": [%[1]s, %[1]s]}`, model)
	for _, method := range []string{"Controller.ModelStatus", "ModelManager.ModelStatus"} {
		const gone = "model-deadbeef-0bad-400d-8000-4b1d0d06f00d"
		own.Try(method, `{"entities": [{"tag": %q}, {"tag": %q}]}`, own.ModelTag, gone).Want(`{"models": [
			{"model-tag": %q, "owner-tag": "user-admin", "life": "alive", "type": "iaas", "error": null,
			 "hosted-machine-count": 2, "application-count": 1, "unit-count": 2,
			 "machines": [{"id": "0"}, {"id": "1"}]},
			{"error": {"code": "not found"}}]}`, own.ModelTag)
	}
	own.Try("Controller.GetControllerAccess", `{"entities": [{"tag": "user-admin"}, {"tag": "user-bob"}]}`).
		Want(`{"results": [{"result": {"user-tag": "user-admin", "access": "superuser"}},
			{"error": {"code": "not found"}}]}`)
	own.Call("Controller.ControllerVersion", `{}`).Want(`{"version": "3.6.0"}`)
	own.Call("Controller.MongoVersion", `{}`).Want(`{"result": ""}`)
	own.Call("Controller.IdentityProviderURL", `{}`).Want(`{"result": ""}`)
	own.Call("ModelConfig.ModelGet", `{}`).
		Want(`{"config": {"name": {"value": "controller"}, "agent-version": {"value": "<version>"}}}`)
}

func TestOnlyTheGoClientIsGivenJujusVersion(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	other := goclienttest.Dial(t, c, "/model/"+c.Model.UUID+"/api")
	other.Call("Admin.Login", `{"auth-tag": "user-admin", "credentials": %q}`, c.AdminPassword)
	wanted := map[*goclienttest.Client]string{goclienttest.OpenModel(t, c): "3.6.0", other: version.Current}
	for m, want := range wanted {
		m.Call("ModelConfig.ModelGet", `{}`).Want(`{"config": {"agent-version": {"value": %q}}}`, want)
		m.Call("Client.FullStatus", wholeStatus).Want(`{"model": {"version": %q}}`, want)
	}
}

func TestShowApplicationAndStatus(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("web", 1, controllertest.Files{
		"metadata.yaml": "name: web\nrequires: {db: sql}\n", "actions.yaml": "backup: {description: Dump the data}\n",
	})
	m := goclienttest.OpenModel(t, c)
	m.Try("Application.ApplicationsInfo", `{"entities": [{"tag": "application-web"}, {"tag": "application-db"}]}`).
		Want(`{"results": [{"result": {"tag": "application-web", "charm": "web", "base": {}, "constraints": {},
			"principal": true, "exposed": false, "remote": false, "life": "alive",
			"endpoint-bindings": {"": "alpha", "db": "alpha"}}}, {"result": null, "error": {"code": "not found"}}]}`)
	m.Call("Action.ApplicationsCharmsActions", `{"entities": [{"tag": "application-web"}]}`).
		Want(`{"results": [{"application-tag": "application-web",
			"actions": {"backup": {"description": "Dump the data", "params": {"type": "object"}}}}]}`)

	m.Call("Client.FullStatus", `{"patterns": ["allocating"]}`).Want(`{"applications": {"web": {}}}`)
	m.Call("Client.FullStatus", `{"patterns": ["error", "80/tcp"]}`).Want(`{"applications": {"web": null}}`)

	const history = `{"requests": [{"historyKind": "juju-unit", "size": 0, "tag": "unit-web-0",
		"filter": {"size": 0, "date": %s, "delta": %s, "exclude": null}}]}`
	const statuses = `{"results": [{"history": {"statuses": [%s]}}]}`
	m.Call("Client.StatusHistory", history, "null", "86400000000000").Want(statuses, `{"status": "allocating"}`)
	m.Call("Client.StatusHistory", history, "null", "1").Want(statuses, "")
	m.Call("Client.StatusHistory", history, `"2999-01-02T00:00:00Z"`, "null").Want(statuses, "")
}

func TestDebugLog(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("web", 1)
	m := goclienttest.OpenModel(t, c)
	read := func(query string) (all string) {
		t.Helper()
		socket := m.Stream("/model/" + c.Model.UUID + "/log?" + query)
		for {
			kind, data, err := socket.Read(t.Context())
			if websocket.CloseStatus(err) == websocket.StatusNormalClosure {
				return all
			} else if err != nil || kind != websocket.MessageText {
				t.Fatalf("%s: got a message of the kind %v, and the error %v", query, kind, err)
			}
			all += string(data)
		}
	}
	if got := read("replay=true&noTail=true"); got != "{}\n" {
		t.Errorf("an empty log is %q", got)
	}
	record := api.LogRecord{
		Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Level: "INFO", Module: "unit", Message: "hi",
		Location: "a.go:1",
	}
	if err := c.Dial("web/0").SendLogs(t.Context(), []api.LogRecord{record, record, record}); err != nil {
		t.Fatal(err)
	}
	const line = `{"tag":"unit-web-0","ts":"2026-01-02T03:04:05Z","sev":"INFO","mod":"unit","msg":"hi","loc":"a.go:1"}`
	for query, lines := range map[string]int{
		"replay=true&maxLines=2&includeEntity=unit-web-*&level=INFO": 2,
		"backlog=10&maxLines=1":                      1,
		"replay=true&noTail=true&excludeLabel=http":  3,
		"replay=true&noTail=true&includeLabel=http":  0,
		"replay=true&noTail=true&excludeModule=unit": 0,
	} {
		if got, want := read(query), "{}\n"+strings.Repeat(line+"\n", lines); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	if got := read("level=LOUD"); !strings.HasPrefix(got, `{"error":{`) || !strings.Contains(got, "unknown log level") {
		t.Errorf("a bad query gives %q", got)
	}
}
