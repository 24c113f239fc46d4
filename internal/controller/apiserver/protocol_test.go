package apiserver_test

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func httpClient(c *controllertest.Controller) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.CACert))
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: rpc.ServerName},
	}}
}

// socket speaks the protocol as text, without our client.
type socket struct {
	*websocket.Conn
	t *testing.T
}

type reply struct {
	ID       int             `json:"request-id"`
	Error    string          `json:"error"`
	Code     rpc.Code        `json:"error-code"`
	Response json.RawMessage `json:"response"`
}

func openSocket(t *testing.T, c *controllertest.Controller, path string) socket {
	t.Helper()
	options := &websocket.DialOptions{HTTPClient: httpClient(c)}
	//nolint:bodyclose // the library closes it
	conn, _, err := websocket.Dial(t.Context(), "wss://"+c.Address+path, options)
	must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return socket{conn, t}
}

func modelSocket(t *testing.T, c *controllertest.Controller) socket {
	return openSocket(t, c, "/model/"+c.Model.UUID+"/api")
}

func (s socket) send(text string) {
	s.t.Helper()
	must(s.t, s.Write(s.t.Context(), websocket.MessageText, []byte(text)))
}

func (s socket) next() (r reply) {
	s.t.Helper()
	must(s.t, wsjson.Read(s.t.Context(), s.Conn, &r))
	return r
}

func (s socket) ask(text string) reply {
	s.t.Helper()
	s.send(text)
	return s.next()
}

func login(id int, tag, password string) string {
	return fmt.Sprintf(`{"request-id": %d, "type": "Admin", "version": 3, "request": "Login",
		"params": {"auth-tag": %q, "credentials": %q, "client-version": "3.6.1", "macaroons": null}}`,
		id, tag, password)
}

func ping(id int, padding int) string {
	return fmt.Sprintf(`{"request-id": %d, "type": "Pinger", "version": 1, "request": "Ping", `+
		`"params": {"padding": %q}}`, id, strings.Repeat("x", padding))
}

func TestEnvelope(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	s := modelSocket(t, c)
	exchange := func(request, want string) {
		t.Helper()
		s.send(request)
		if _, got, err := s.Read(t.Context()); !strings.Contains(string(got), want) {
			t.Errorf("%.200s\n got %s, %v\nwant %s", request, got, err, want)
		}
	}
	exchange(ping(1, 0), `{"request-id":1,"error":"not logged in","error-code":"unauthorized access","response":{}}`)
	exchange(login(2, "user-admin", "guess"),
		`{"request-id":2,"error":"invalid entity name or password","error-code":"unauthorized access","response":{}}`)
	exchange(login(3, "user-admin", c.AdminPassword), `{"request-id":3,"response":{"server-version":"3.`)
	exchange(login(4, "user-admin", c.AdminPassword), `"error":"bad request: already logged in"`)
	exchange(ping(5, 1<<20), `{"request-id":5,"response":{}}`)
	exchange(`{"request-id": 6, "type": "Pinger", "version": 1, "request": "Ping", "params": null, "Id": "1"}`,
		`{"request-id":6,"response":{}}`)
	exchange(`{"request-id": 7, "type": "Pinger", "version": 1, "request": "Pong"}`,
		`{"request-id":7,"error":"Pinger.Pong, version 1, is not implemented",`+
			`"error-code":"not implemented","response":{}}`)
	exchange(`{"request-id": 8, "type": "Pinger", "version": 99, "request": "Ping"}`, `"error-code":"not implemented"`)

	const destroy = `"type": "Application", "version": 20, "request": "DestroyUnit"`
	exchange(`{"request-id": 9, `+destroy+`, "params": {"units": 3}}`, `"error-code":"bad request"`)
	exchange(`{"request-id": 10, `+destroy+`, "params": {"Units": [{"unit-tag": "unit-app-0", "force": null}]}}`,
		`{"request-id":10,"response":`+
			`{"results":[{"error":{"message":"unit \"app/0\" not found","code":"not found"}}]}}`)
}

func TestLoginReply(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	for path, want := range map[string]string{
		"/api": "ModelManager [10]", "/model/" + c.Model.UUID + "/api": "Application [20]",
	} {
		var got struct {
			Facades []struct {
				Name     string
				Versions []int
			}
			User struct{ Identity string } `json:"user-info"`
		}
		must(t, json.Unmarshal(openSocket(t, c, path).ask(login(1, "user-admin", c.AdminPassword)).Response, &got))
		facades := fmt.Sprint(got.Facades)
		if got.User.Identity != "user-admin" || !strings.Contains(facades, want) ||
			!strings.Contains(facades, "Pinger [1]") {
			t.Errorf("%s answered %+v", path, got)
		}
	}
}

func TestLargeMessageBeforeLoginEndsTheConnection(t *testing.T) {
	t.Parallel()
	s := modelSocket(t, controllertest.New(t))
	s.send(ping(1, 17<<10))
	if _, got, err := s.Read(t.Context()); err == nil {
		t.Errorf("it was answered with %s", got)
	}
}

func TestWatchDoesNotHoldUpOtherCalls(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("app", 1)
	s := modelSocket(t, c)
	s.ask(login(1, "machine-0", c.Password("0")))
	watch := func(id int, digest string) string {
		return fmt.Sprintf(`{"request-id": %d, "type": "Machine", "version": 1, "request": "Watch", `+
			`"params": {"digest": %q}}`, id, digest)
	}
	var seen rpc.Box[api.Machine]
	must(t, json.Unmarshal(s.ask(watch(2, "")).Response, &seen))
	s.send(watch(3, seen.Digest))
	s.send(watch(4, seen.Digest))
	if r := s.ask(ping(5, 0)); r.ID != 5 {
		t.Fatalf("before the ping came %+v", r)
	}
	r := s.ask(`{"request-id": 3, "type": "Connection", "version": 1, "request": "Cancel"}`)
	if r.ID != 3 || r.Error == "" {
		t.Fatalf("a cancelled watch gave %+v", r)
	}
	c.AddUnits("app", 1, "0")
	if r := s.next(); r.ID != 4 || !bytes.Contains(r.Response, []byte("app/1")) {
		t.Errorf("the other watch gave %+v", r)
	}
}

func TestRefusedLogins(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("app", 2)
	c.In("controller").Deploy("app", 1)
	model, own := "/model/"+c.Model.UUID+"/api", c.Agent.Config()
	for what, tc := range map[string]struct{ path, tag, password string }{
		"no tag":                           {model, "", ""},
		"no password":                      {model, "user-admin", ""},
		"another user":                     {model, "user-bob", c.AdminPassword},
		"an application":                   {model, "application-app", c.Password("app/0")},
		"a unit that does not exist":       {model, "unit-app-9", ""},
		"another unit's password":          {model, "unit-app-1", c.Password("app/0")},
		"a password's hash":                {model, "unit-app-0", state.HashAgentPassword(c.Password("app/0"))},
		"a namesake in another model":      {model, "unit-app-0", c.In("controller").Password("app/0")},
		"an agent outside any model":       {"/api", "machine-0", c.Password("0")},
		"the controller without its lease": {model, own.Tag.String(), own.Password},
	} {
		s := openSocket(t, c, tc.path)
		r, after := s.ask(login(1, tc.tag, tc.password)), s.ask(ping(2, 0))
		if r.Code != rpc.Unauthorized || after.Code != rpc.Unauthorized {
			t.Errorf("%s: got %+v, and then %+v", what, r, after)
		}
	}
	r := openSocket(t, c, "/model/unknown/api").ask(login(1, "user-admin", c.AdminPassword))
	if r.Code != rpc.ModelNotFound {
		t.Errorf("an unknown model: got %+v", r)
	}

	stranger := c.UserTarget()
	stranger.CACert = controllertest.New(t).CACert
	if _, err := rpc.Dial(t.Context(), stranger); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("a client that trusts another controller got %v", err)
	}
}

func TestOnlyHashesOfPasswordsAreStored(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("app", 1)
	changed := rand.Text()
	must(t, c.Dial("app/0").SetPassword(t.Context(), changed))
	wantError(t, "a short password", c.Dial("0").SetPassword(t.Context(), "short"), rpc.NotValid)

	holders := map[string][]string{}
	secrets := []string{
		c.AdminPassword, state.HashAgentPassword(c.AdminPassword), c.Password("0"), c.Password("app/0"), changed,
	}
	own, hash := c.Agent.Config().Password, state.HashAgentPassword(changed)
	dir := os.DirFS(c.Agent.Dir())
	must(t, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(dir, path)
		for _, text := range append(secrets, own, hash) {
			if bytes.Contains(data, []byte(text)) {
				holders[text] = append(holders[text], path)
			}
		}
		return err
	}))
	if len(holders) != 2 || len(holders[hash]) == 0 || !slices.Equal(holders[own], []string{agent.ConfigFile}) {
		t.Errorf("want only an agent's hash, and the controller's own password in its config; got %v", holders)
	}
}
