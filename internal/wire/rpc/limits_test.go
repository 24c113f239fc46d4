package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/plenum-agents/plenum/internal/dev/fuzztest"
)

// pipeEnd lets a websocket take over one end of a pipe.
type pipeEnd struct {
	*httptest.ResponseRecorder
	conn net.Conn
}

func (p pipeEnd) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return p.conn, bufio.NewReadWriter(bufio.NewReader(p.conn), bufio.NewWriter(p.conn)), nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// servePiped serves a socket that has no buffer, and returns the client's end and what Serve returns.
func servePiped(t *testing.T, handle Handler) (*websocket.Conn, <-chan error) {
	near, far := net.Pipe()
	ended := make(chan error, 1)
	accept := func(r *http.Request) (*http.Response, error) {
		w := pipeEnd{httptest.NewRecorder(), far}
		socket, err := websocket.Accept(w, r, nil)
		if err != nil {
			return nil, err
		}
		socket.SetReadLimit(MaxMessageSize)
		go func() { ended <- Serve(t.Context(), socket, handle) }()
		return &http.Response{StatusCode: w.Code, Header: w.Header(), Body: near}, nil
	}
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: roundTripper(accept)}}
	socket, _, err := websocket.Dial(t.Context(), "ws://pipe", options) //nolint:bodyclose // the library closes it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.CloseNow() })
	return socket, ended
}

func call(t *testing.T, socket *websocket.Conn, id int) {
	if err := socket.Write(t.Context(), websocket.MessageText, fmt.Appendf(nil, `{"request-id": %d}`, id)); err != nil {
		t.Fatal(err)
	}
}

func answering(result any) Handler {
	return func(context.Context, Name, json.RawMessage) (any, error) { return result, nil }
}

func TestClientThatStopsReadingIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deaf, ended := servePiped(t, answering(None{}))
		other, _ := servePiped(t, answering(None{}))
		start := time.Now()
		call(t, deaf, 1)
		call(t, deaf, 2)
		call(t, other, 1)
		if _, _, err := other.Read(t.Context()); err != nil || time.Since(start) > 0 {
			t.Errorf("another client was answered after %v: %v", time.Since(start), err)
		}
		if err := <-ended; time.Since(start) != writeTimeout {
			t.Errorf("it was dropped after %v: %v", time.Since(start), err)
		}
	})
}

// These two begin at the limit, since it takes seconds to encode that much.

func TestUnreadRepliesAreBounded(t *testing.T) {
	var cause error
	s := &server{drop: func(err error) { cause = err }}
	s.unsent.Store(maxBuffered)
	s.respond(t.Context(), 1, None{}, nil)
	if !errors.Is(cause, errUnread) || s.unsent.Load() != maxBuffered {
		t.Errorf("dropped for %v, with %d bytes unsent", cause, s.unsent.Load())
	}
}

func TestBytesInFlightAreBounded(t *testing.T) {
	s := &server{callBytes: maxBuffered}
	if err := s.dispatch(t.Context(), request{Params: []byte("{}")}); !errors.Is(err, TryAgain) {
		t.Errorf("got %v", err)
	}
}

func TestOversizeRequestLeavesTheConnectionUp(t *testing.T) {
	c := newPeer(t).client(t)
	err := c.Call(t.Context(), Name(echo), make([]byte, MaxMessageSize/4*3), &None{})
	if !strings.Contains(fmt.Sprint(err), "limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
	wantEcho(t, c, "still here")
}

// FuzzEnvelope checks that a message either ends its connection, or has one reply with its ID.
func FuzzEnvelope(f *testing.F) {
	fuzztest.Seed(f, 500,
		`{"request-id": 1, "type": "Test", "version": 1, "request": "Echo", "Id": "7", `+
			`"params": {"value": ["a", 1.5, null]}}`,
		`{"request-id": 18446744073709551615, "type": "Connection", "version": 1, "request": "Cancel"}`, `{}`, `null`)
	f.Fuzz(func(t *testing.T, message string) {
		socket, ended := servePiped(t, func(_ context.Context, name Name, params json.RawMessage) (any, error) {
			if name != Name(echo) {
				return nil, fmt.Errorf("%v is %w", name, NotImplemented)
			}
			return Box[json.RawMessage]{Value: params}, nil
		})
		socket.SetReadLimit(MaxMessageSize)
		if err := socket.Write(t.Context(), websocket.MessageText, []byte(message)); err != nil {
			t.Fatal(err)
		}
		var sent request
		if json.Unmarshal([]byte(message), &sent) != nil {
			if err := <-ended; !strings.Contains(err.Error(), "cannot decode a request") {
				t.Errorf("it ended with %v", err)
			}
			return
		}
		if (Name{sent.Facade, sent.Version, sent.Method}) == cancelCall {
			call(t, socket, 1) // which is then the first to be answered
			sent.ID = 1
		}
		var got reply
		_, data, err := socket.Read(t.Context())
		if err != nil || json.Unmarshal(data, &got) != nil || got.ID != sent.ID || got.Response[0] != '{' {
			t.Errorf("got %s, %v", data, err)
		}
	})
}
