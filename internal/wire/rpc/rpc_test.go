package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
)

var (
	echo  = Method[Box[string], Box[string]]{Facade: "Test", Version: 1, Method: "Echo"}
	fail  = Method[None, None]{Facade: "Test", Version: 1, Method: "Fail"}
	block = Method[None, None]{Facade: "Test", Version: 1, Method: "Block"}
	park  = Method[None, None]{Facade: "Test", Version: 1, Method: "Park"}
)

// peer serves those methods. Block returns only when it is cancelled, and Park always returns Later.
type peer struct {
	blocked, unblocked chan struct{}
	parked             chan context.CancelFunc // has the call handled again
	stop               func()
	socket             *websocket.Conn // the client's end
}

func (p *peer) handle(ctx context.Context, name Name, params json.RawMessage) (any, error) {
	switch name.Method {
	case echo.Method:
		return params, nil
	case block.Method:
		p.blocked <- struct{}{}
		<-ctx.Done()
		p.unblocked <- struct{}{}
		return nil, ctx.Err()
	case park.Method:
		until, again := context.WithCancel(ctx)
		context.AfterFunc(until, func() { p.unblocked <- struct{}{} })
		p.parked <- again
		return nil, fmt.Errorf("not yet: %w", Later{Until: until})
	}
	return nil, fmt.Errorf("unit %q %w", "app/0", NotFound)
}

func newPeer(t *testing.T) *peer {
	ctx, stop := context.WithCancel(t.Context())
	p := &peer{
		blocked: make(chan struct{}, maxInFlight), unblocked: make(chan struct{}, maxInFlight),
		parked: make(chan context.CancelFunc, 1), stop: stop,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = Serve(ctx, socket, p.handle)
		}
	}))
	t.Cleanup(server.Close)
	var err error
	if p.socket, _, err = websocket.Dial(ctx, server.URL, nil); err != nil { //nolint:bodyclose // the library closes it
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.socket.CloseNow() })
	return p
}

func (p *peer) client(t *testing.T) *Client {
	c := &Client{socket: p.socket, http: &http.Client{}}
	c.start()
	t.Cleanup(c.Close)
	return c
}

// startBlocked returns the outcome of a call that the server has begun.
func (p *peer) startBlocked(ctx context.Context, c *Client) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := block.Call(ctx, c, None{})
		outcome <- err
	}()
	<-p.blocked
	return outcome
}

func wantEcho(t *testing.T, c *Client, text string) {
	if got, err := echo.Call(t.Context(), c, Box[string]{Value: text}); got.Value != text || err != nil {
		t.Errorf("the echo of %q is %q, %v", text, got.Value, err)
	}
}

func TestErrorKeepsItsCodeAndText(t *testing.T) {
	_, err := fail.Call(t.Context(), newPeer(t).client(t), None{})
	if !errors.Is(err, NotFound) || errors.Is(err, ErrConnectionLost) || err.Error() != `unit "app/0" not found` {
		t.Errorf("got %#v", err)
	}
}

func TestCallsOverlapAndCancelAlone(t *testing.T) {
	p := newPeer(t)
	c := p.client(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, other := p.startBlocked(ctx, c), p.startBlocked(t.Context(), c)
	done := make(chan struct{})
	for i := range 50 {
		go func() { wantEcho(t, c, fmt.Sprint(i)); done <- struct{}{} }()
	}
	for range 50 {
		<-done
	}

	cancel()
	if err := <-cancelled; !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled call returned %v", err)
	}
	<-p.unblocked
	wantEcho(t, c, "still here")
	if len(other) > 0 || len(p.unblocked) > 0 {
		t.Error("the other call has ended too")
	}
}

func TestDeferredCallIsHandledAgainUntilCancelled(t *testing.T) {
	p := newPeer(t)
	c := p.client(t)
	ctx, cancel := context.WithCancel(t.Context())
	outcome := make(chan error, 1)
	go func() {
		_, err := park.Call(ctx, c, None{})
		outcome <- err
	}()
	for range 3 {
		(<-p.parked)()
		<-p.unblocked
	}
	<-p.parked
	cancel()
	if err := <-outcome; !errors.Is(err, context.Canceled) {
		t.Errorf("the call returned %v", err)
	}
	<-p.unblocked
	wantEcho(t, c, "still here")
	if len(p.parked) > 0 {
		t.Error("the cancelled call was handled again")
	}
}

func TestCallsInFlightAreBounded(t *testing.T) {
	p := newPeer(t)
	c := p.client(t)
	for range maxInFlight {
		p.startBlocked(t.Context(), c)
	}
	if _, err := echo.Call(t.Context(), c, Box[string]{}); !errors.Is(err, TryAgain) {
		t.Errorf("one call too many returned %v", err)
	}
	c.Close()
	for range maxInFlight {
		<-p.unblocked
	}
}

func TestShutdownIsALostConnection(t *testing.T) {
	p := newPeer(t)
	c := p.client(t)
	outcome := p.startBlocked(t.Context(), c)
	p.stop()
	during := <-outcome
	<-c.Broken()
	_, after := echo.Call(t.Context(), c, Box[string]{})
	for _, err := range []error{during, after, c.Err()} {
		if !errors.Is(err, ErrConnectionLost) || errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestBadRequests(t *testing.T) {
	p := newPeer(t)
	send := func(text string) {
		if err := p.socket.Write(t.Context(), websocket.MessageText, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	send(`{"request-id": 7, "type": "Test", "version": 1, "request": "Block"}`)
	send(`{"request-id": 7, "type": "Test", "version": 1, "request": "Echo"}`)
	const want = `{"request-id":7,"error":"bad request: request-id 7 is in use",` +
		`"error-code":"bad request","response":{}}`
	if _, got, err := p.socket.Read(t.Context()); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	send(`{"request-id": `)
	if _, got, err := p.socket.Read(t.Context()); err == nil {
		t.Errorf("what is not JSON was answered with %s", got)
	}
}
