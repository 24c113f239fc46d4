package rpc

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
)

func TestConnectPassesOverNodesThatDoNotServe(t *testing.T) {
	t.Parallel()
	var trusting *http.Client
	node := func(handle http.HandlerFunc) string {
		server := httptest.NewTLSServer(handle)
		t.Cleanup(server.Close)
		trusting = server.Client()
		return server.Listener.Addr().String()
	}
	frozen := node(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	broken := node(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	cutOff := node(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no quorum", http.StatusServiceUnavailable)
	})
	serving := node(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = socket.CloseNow()
		}
	})

	c := &Client{http: trusting, target: Target{Addresses: []string{broken, frozen, cutOff, serving}}}
	if err := c.connect(t.Context()); err != nil || c.Address() != serving {
		t.Fatalf("connected to %q, %v; want %s", c.Address(), err, serving)
	}
	_ = c.socket.CloseNow()

	c = &Client{http: trusting, target: Target{Addresses: []string{broken, cutOff}}}
	if err := c.connect(t.Context()); !errors.Is(err, TryAgain) || err.Error() != "no quorum" {
		t.Errorf("with no node that serves, got %v", err)
	}
}
