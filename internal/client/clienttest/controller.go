// Package clienttest has a fake controller and a recording reporter, for tests of the client.
package clienttest

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Controller is an API server on a loopback port. It accepts any login, and answers only the methods given to [Handle].
type Controller struct {
	Address, CACert string

	// Mux takes the test's handlers for plain HTTP requests.
	Mux *http.ServeMux
	// Stop closes the port and all connections. The end of the test does that too.
	Stop func()

	mu       sync.Mutex
	handlers map[string]rpc.Handler // by method name
}

// NewController starts a fake controller.
func NewController(t *testing.T) *Controller {
	c := &Controller{Mux: http.NewServeMux(), handlers: map[string]rpc.Handler{}}
	Handle(c, rpc.Login, func(rpc.LoginParams) (rpc.LoginResult, error) { return rpc.LoginResult{}, nil })
	ctx, cancel := context.WithCancel(context.Background())
	var connections sync.WaitGroup
	serve := func(w http.ResponseWriter, r *http.Request) {
		connections.Add(1)
		defer connections.Done()
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = rpc.Serve(ctx, socket, c.dispatch) // it ends with the connection
		}
	}
	c.Mux.HandleFunc("/api", serve)
	c.Mux.HandleFunc("/model/{uuid}/api", serve)

	certificate := selfSigned(t)
	server := httptest.NewUnstartedServer(c.Mux)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	c.Address = server.Listener.Addr().String()
	c.CACert = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
	c.Stop = sync.OnceFunc(func() {
		server.Close()
		cancel()
		connections.Wait()
	})
	t.Cleanup(c.Stop)
	return c
}

func selfSigned(t *testing.T) tls.Certificate {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{rpc.ServerName}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
}

// Handle sets how the controller answers a method. Handlers run one at a time.
func Handle[P, R any](c *Controller, method rpc.Method[P, R], handle func(P) (R, error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers[method.Method] = func(_ context.Context, _ rpc.Name, data json.RawMessage) (any, error) {
		var args P
		if err := json.Unmarshal(data, &args); err != nil {
			return nil, err
		}
		return handle(args)
	}
}

// Answer has the controller always give the same answer to a method.
func Answer[P, R any](c *Controller, method rpc.Method[P, R], result R, err error) {
	Handle(c, method, func(P) (R, error) { return result, err })
}

// SetModels has the controller list the named models. The UUID of each is its name followed by "-uuid".
func (c *Controller) SetModels(names ...string) {
	var list params.Results[params.Result[params.ModelInfo]]
	for _, name := range names {
		var item params.Result[params.ModelInfo]
		item.Result.Name, item.Result.UUID = name, name+"-uuid"
		list.Results = append(list.Results, item)
	}
	Answer(c, params.ListModels, list, nil)
}

func (c *Controller) dispatch(ctx context.Context, name rpc.Name, data json.RawMessage) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	handle, found := c.handlers[name.Method]
	if !found {
		return nil, fmt.Errorf("%s is %w by the test", name.Method, rpc.NotImplemented)
	}
	return handle(ctx, name, data)
}

// Record returns the client's record of the controller, with the current model "default".
// The controller's UUID is its name followed by "-uuid".
func (c *Controller) Record(name string) home.Controller {
	return home.Controller{
		Name: name, UUID: name + "-uuid", Addresses: []string{c.Address}, CACert: c.CACert,
		User: home.Admin, Password: "password",
		Models: map[string]string{"default": "default-uuid"}, CurrentModel: "default",
	}
}
