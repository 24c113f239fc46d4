package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

const (
	maxInFlight = 256
	// maxBuffered limits the total size of a connection's calls in flight and, separately, of its unsent replies.
	maxBuffered  = 2 * MaxMessageSize
	writeTimeout = 30 * time.Second // a client that stops reading is dropped
)

var errUnread = fmt.Errorf("the client has left more than %d MiB of replies unread", maxBuffered>>20)

// Handler answers one call. Its result must encode as a JSON object. Its context ends
// once the answer has been sent.
type Handler func(ctx context.Context, name Name, params json.RawMessage) (any, error)

// Later is an error that a handler returns in order to wait without a goroutine, which would be most of the cost of a
// waiting call. The call stays in flight, and the handler is called again once Until ends.
type Later struct {
	Until context.Context // derived from the handler's context
}

func (Later) Error() string { return "the call has yet to be answered" }

type objectKey struct{}

// ObjectID returns the watcher that a handler's call is for, if any.
func ObjectID(ctx context.Context) string {
	id, _ := ctx.Value(objectKey{}).(string)
	return id
}

// WithObjectID returns a context in which calls are for a watcher.
func WithObjectID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, objectKey{}, id)
}

// Serve answers the calls on a socket, each in its own goroutine, until the socket breaks or ctx ends. It returns once
// all the calls have ended.
func Serve(ctx context.Context, socket *websocket.Conn, handle Handler) error {
	s := &server{socket: socket, handle: handle, calls: map[uint64]context.CancelFunc{}}
	defer s.wg.Wait()
	defer socket.CloseNow() //nolint:errcheck // the connection is over, so an error does not matter
	ctx, s.drop = context.WithCancelCause(ctx)
	defer s.drop(nil)

	for {
		_, data, err := socket.Read(ctx)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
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
	drop   context.CancelCauseFunc
	wg     sync.WaitGroup
	unsent atomic.Int64 // bytes of replies

	mu        sync.Mutex
	calls     map[uint64]context.CancelFunc
	callBytes int // the total size of those calls' requests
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
	case s.callBytes+req.size() > maxBuffered:
		return fmt.Errorf("more than %d MiB of calls are in flight: %w", maxBuffered>>20, TryAgain)
	}
	s.callBytes += req.size()

	ctx, cancel := context.WithCancel(WithOnce(WithObjectID(connection, req.Object), req.Once))
	s.calls[req.ID] = cancel
	s.wg.Add(1)
	go s.run(ctx, name, req.Params, func(result any, err error) {
		defer s.wg.Done()
		defer cancel()
		s.respond(connection, req.ID, result, err)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, req.ID)
		s.callBytes -= req.size()
	})
	return nil
}

// run calls the handler until it gives an answer other than [Later], and passes that answer to finish.
func (s *server) run(ctx context.Context, name Name, params json.RawMessage, finish func(any, error)) {
	result, err := s.handle(ctx, name, params)
	later, waits := errors.AsType[Later](err)
	if !waits {
		finish(result, err)
		return
	}
	context.AfterFunc(later.Until, func() {
		if ctx.Err() != nil {
			finish(nil, ctx.Err())
		} else {
			s.run(ctx, name, params, finish)
		}
	})
}

func (s *server) respond(ctx context.Context, id uint64, result any, err error) {
	if ctx.Err() != nil {
		return // a call cut short by a shutdown must look like a lost connection, not a refusal
	}
	r := reply{ID: id}
	if err == nil {
		r.Response, err = json.Marshal(result)
	}
	if err == nil {
		err = checkSize("the answer", r.Response)
	}
	if failure := ToError(err); failure != nil {
		r.Error, r.Code, r.Response = failure.Message, failure.Code, json.RawMessage("{}")
	}
	if redirect, moved := errors.AsType[*Redirect](err); moved {
		r.Redirect = redirect.Info()
	}
	data, _ := json.Marshal(r) // cannot fail: the response has already been encoded
	defer s.unsent.Add(-int64(len(data)))
	if s.unsent.Add(int64(len(data))) > maxBuffered {
		s.drop(errUnread)
		return
	}

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_ = s.socket.Write(ctx, websocket.MessageText, data) // a failure closes the socket, which ends Serve
}
