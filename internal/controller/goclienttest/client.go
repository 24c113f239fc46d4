// Package goclienttest talks to a controller as Juju 3.6's Go client does, which is the client inside the juju
// command. A test gives each request as literal JSON, and says what the reply must hold:
//
//	m := goclienttest.OpenModel(t, controllertest.New(t))
//	m.Call("Annotations.Get", `{"entities": [{"tag": %q}]}`, m.ModelTag).Want(`{"results": [{"entity": "<tag>"}]}`)
//
// Write a request with every key that the client's structs encode, including those with zero values, because the
// controller refuses arguments that it does not know. Nothing here uses Plenum's own types for the wire.
package goclienttest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
)

// serverName is the name that the client wants in the certificate, whichever address it dials.
const serverName = "juju-apiserver"

// facadeVersions are the versions of each facade that the client can use. It sends no version for any other facade,
// or for one of which the controller offers none of these versions.
var facadeVersions = map[string][]int{
	"Action": {7}, "Admin": {3}, "AllWatcher": {3}, "Annotations": {2}, "Application": {19, 20},
	"ApplicationOffers": {4, 5}, "Bundle": {6}, "Charms": {5, 6, 7}, "Client": {6, 7, 8}, "Cloud": {7},
	"Controller": {11, 12}, "KeyManager": {1}, "MachineManager": {9, 10}, "MetricsDebug": {2}, "ModelConfig": {3},
	"ModelManager": {9, 10}, "Pinger": {1}, "Resources": {3}, "Secrets": {1, 2}, "Spaces": {6}, "SSHClient": {4},
	"Storage": {6}, "UserManager": {3},
}

// Client is one socket, logged in as the user. A method that cannot do its job ends the test. It is not safe for
// concurrent use; [Client.Start] makes calls overlap.
type Client struct {
	ModelTag string // of the controller's Model, even on the controller's own socket
	Login    Reply

	t          testing.TB
	controller *controllertest.Controller
	socket     *websocket.Conn
	versions   map[string]int
	lastID     int
	unclaimed  map[int]envelope // replies that arrived while another was awaited
}

type request struct {
	ID      int             `json:"request-id"`
	Facade  string          `json:"type"`
	Version int             `json:"version,omitempty"`
	Watcher string          `json:"id,omitempty"`
	Method  string          `json:"request"`
	Params  json.RawMessage `json:"params"`
}

type envelope struct {
	ID       int             `json:"request-id"`
	Error    string          `json:"error"`
	Code     string          `json:"error-code"`
	Response json.RawMessage `json:"response"`
}

// OpenModel logs in to the controller's Model.
func OpenModel(t testing.TB, c *controllertest.Controller) *Client {
	t.Helper()
	return Dial(t, c, "/model/"+c.Model.UUID+"/api").logIn()
}

// OpenController logs in to the controller's own socket.
func OpenController(t testing.TB, c *controllertest.Controller) *Client {
	t.Helper()
	return Dial(t, c, "/api").logIn()
}

// Dial opens an RPC socket, and does not log in.
func Dial(t testing.TB, controller *controllertest.Controller, path string) *Client {
	t.Helper()
	c := &Client{
		ModelTag: "model-" + controller.Model.UUID, t: t, controller: controller,
		versions: map[string]int{"Admin": 3}, unclaimed: map[int]envelope{},
	}
	c.socket = c.dial(path, nil)
	return c
}

func (c *Client) logIn() *Client {
	c.t.Helper()
	c.Login = c.Call("Admin.Login", `{"auth-tag": "user-admin", "credentials": %q, "nonce": "", "macaroons": null,
		"bakery-version": 3, "cli-args": "juju", "user-data": "", "client-version": "3.6.0"}`,
		c.controller.AdminPassword)
	var offered struct {
		Facades []struct {
			Name     string
			Versions []int
		}
	}
	c.Login.Decode(&offered)
	for _, facade := range offered.Facades {
		for _, version := range facade.Versions {
			if slices.Contains(facadeVersions[facade.Name], version) {
				c.versions[facade.Name] = max(c.versions[facade.Name], version)
			}
		}
	}
	return c
}

// Speak makes later calls use a version of a facade that the client would not choose.
func (c *Client) Speak(facade string, version int) { c.versions[facade] = version }

// Call calls "Facade.Method", or "Facade.Method ID" of a watcher, with parameters that are a format for fmt.Sprintf.
// The call must succeed, and so must each of its items.
func (c *Client) Call(method, params string, args ...any) Reply {
	c.t.Helper()
	reply := c.Try(method, params, args...)
	if failure := reply.Failure(); failure != nil {
		c.t.Fatalf("%s failed: %s (code %q)", method, failure.Message, failure.Code)
	}
	return reply
}

// Try is Call for a call that may fail; see [Reply.Failure].
func (c *Client) Try(method, params string, args ...any) Reply {
	c.t.Helper()
	return c.Start(method, params, args...)()
}

// Start is Try in two steps: it sends the request, and returns a function that waits for the reply.
func (c *Client) Start(method, params string, args ...any) (await func() Reply) {
	c.t.Helper()
	c.lastID++
	req := request{ID: c.lastID, Params: json.RawMessage(fmt.Sprintf(params, args...))}
	req.Facade, req.Method, _ = strings.Cut(method, ".")
	req.Method, req.Watcher, _ = strings.Cut(req.Method, " ")
	req.Version = c.versions[req.Facade]
	c.must(wsjson.Write(c.t.Context(), c.socket, req))
	return func() Reply {
		c.t.Helper()
		for c.unclaimed[req.ID].ID == 0 {
			var received envelope
			c.must(wsjson.Read(c.t.Context(), c.socket, &received))
			c.unclaimed[received.ID] = received
		}
		return newReply(c.t, method, c.unclaimed[req.ID])
	}
}

// Response is the answer to an HTTP request.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// HTTP makes a request as the user. Like the client, it sends the body in chunks, without its length.
func (c *Client) HTTP(method, path string, header http.Header, body io.Reader) Response {
	c.t.Helper()
	if body != nil {
		body = io.NopCloser(body) // hides the length
	}
	req, err := http.NewRequestWithContext(c.t.Context(), method, "https://"+c.controller.Address+path, body)
	c.must(err)
	req.Header = c.withPassword(header)
	resp, err := c.httpClient().Do(req)
	c.must(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	c.must(err)
	return Response{Status: resp.StatusCode, Header: resp.Header, Body: string(text)}
}

// Stream opens a websocket other than the RPC socket, such as the log's, with the Origin that the client sends.
func (c *Client) Stream(path string) *websocket.Conn {
	c.t.Helper()
	return c.dial(path, c.withPassword(http.Header{"Origin": {"http://localhost/"}}))
}

func (c *Client) dial(path string, header http.Header) *websocket.Conn {
	c.t.Helper()
	options := &websocket.DialOptions{HTTPClient: c.httpClient(), HTTPHeader: header}
	//nolint:bodyclose // the library closes it
	socket, _, err := websocket.Dial(c.t.Context(), "wss://"+c.controller.Address+path, options)
	c.must(err)
	socket.SetReadLimit(-1)
	c.t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

func (c *Client) withPassword(header http.Header) http.Header {
	req := http.Request{Header: http.Header{}}
	if header != nil {
		req.Header = header.Clone()
	}
	req.SetBasicAuth("user-admin", c.controller.AdminPassword)
	return req.Header
}

func (c *Client) httpClient() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.controller.CACert))
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: serverName},
	}}
}

func (c *Client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
