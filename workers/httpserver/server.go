package httpserver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// Server is a listening socket and its connections. It passes requests to the handler of [Serve].
type Server struct {
	http    *http.Server
	addr    net.Addr
	hold    time.Duration
	closing chan struct{} // closed when no handler will come any more

	mu       sync.Mutex
	current  *attachment   // nil between handlers
	attached chan struct{} // closed, and replaced, when a handler comes
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.addr }

// Report is part of dependency.Reporter.
func (s *Server) Report() map[string]any { return map[string]any{"address": s.addr.String()} }

func (s *Server) attach(a *attachment) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		return errors.New("cannot serve: the server already has another manifold's handler")
	}
	s.current = a
	close(s.attached)
	s.attached = make(chan struct{})
	return nil
}

func (s *Server) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
}

// admit adds a request to the current handler's count. With no handler, it returns a channel to wait on.
func (s *Server) admit() (*attachment, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.requests.Add(1)
	}
	return s.current, s.attached
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) {
	var expired <-chan time.Time
	for {
		a, attached := s.admit()
		if a != nil {
			a.serve(w, r)
			return
		}
		if expired == nil {
			expired = time.After(s.hold)
		}
		select {
		case <-attached:
			continue
		case <-expired:
		case <-s.closing:
		case <-r.Context().Done():
		}
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the service is not available", http.StatusServiceUnavailable)
		return
	}
}

// close turns away the requests that wait for a handler, and closes the connections
// once their last responses are written. Serve has drained the handler already.
func (s *Server) close(ctx context.Context) {
	close(s.closing)
	stopCtx, cancel := engine.StopContext(ctx)
	defer cancel()
	if s.http.Shutdown(stopCtx) != nil {
		_ = s.http.Close()
	}
}
