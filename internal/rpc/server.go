package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const (
	maxInFlight  = 256
	writeTimeout = 30 * time.Second // a client that stops reading is dropped
)

// Handler answers one call. Its result must encode as a JSON object. Its context ends
// once the answer has been sent.
type Handler func(ctx context.Context, name Name, params json.RawMessage) (any, error)

type objectKey struct{}

// ObjectID returns the watcher that a handler's call is for, if any.
func ObjectID(ctx context.Context) string {
	id, _ := ctx.Value(objectKey{}).(string)
	return id
}

// Serve answers the calls on a socket, each in its own goroutine, until the socket
// breaks or ctx ends. It returns once they all have.
func Serve(ctx context.Context, socket *websocket.Conn, handle Handler) error {
	s := &server{socket: socket, handle: handle, calls: map[uint64]context.CancelFunc{}}
	defer s.wg.Wait()
	defer socket.CloseNow() //nolint:errcheck // there is nobody left to tell
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	for {
		_, data, err := socket.Read(ctx)
		if err != nil {
			return err
		}
		var req request
		if err := json.Unmarshal(data, &req); err != nil {
			return fmt.Errorf("cannot decode a request: %w", err)
		}
		if err := s.dispatch(ctx, req); err != nil {
			s.respond(ctx, req.ID, nil, err)
		}
	}
}

type server struct {
	socket *websocket.Conn
	handle Handler
	wg     sync.WaitGroup

	mu    sync.Mutex
	calls map[uint64]context.CancelFunc
}

func (s *server) dispatch(connection context.Context, req request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := Name{Facade: req.Facade, Version: req.Version, Method: req.Method}
	switch cancel, inFlight := s.calls[req.ID]; {
	case name == cancelCall:
		if inFlight {
			cancel()
		}
		return nil
	case inFlight:
		return fmt.Errorf("%w: request-id %d is in use", BadRequest, req.ID)
	case len(s.calls) >= maxInFlight:
		return fmt.Errorf("more than %d calls are in flight: %w", maxInFlight, TryAgain)
	}

	ctx, cancel := context.WithCancel(context.WithValue(connection, objectKey{}, req.Object))
	s.calls[req.ID] = cancel
	s.wg.Go(func() {
		defer cancel()
		result, err := s.handle(ctx, name, req.Params)
		s.respond(connection, req.ID, result, err)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, req.ID)
	})
	return nil
}

func (s *server) respond(ctx context.Context, id uint64, result any, err error) {
	if ctx.Err() != nil {
		return // a call cut short by a shutdown must look like a lost connection, not a refusal
	}
	r := reply{ID: id}
	if err == nil {
		r.Response, err = json.Marshal(result)
	}
	if failure := ToError(err); failure != nil {
		r.Error, r.Code, r.Response = failure.Message, failure.Code, json.RawMessage("{}")
	}
	if redirect, moved := errors.AsType[*Redirect](err); moved {
		r.Redirect = redirect.Info()
	}
	data, _ := json.Marshal(r) // every part of it is known to encode

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_ = s.socket.Write(ctx, websocket.MessageText, data) // a failure closes the socket, which ends Serve
}
