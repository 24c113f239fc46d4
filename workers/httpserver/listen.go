// Package httpserver serves HTTP from a graph without dropping a request when the graph restarts.
//
// A server is two manifolds. [Listen] owns the socket and the open connections, and depends
// only on its address. [Serve] owns the handler, and depends on whatever the handler uses.
// When one of those inputs restarts, the requests in flight finish first, and new requests
// wait for the next handler.
package httpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

const (
	defaultHold       = 10 * time.Second
	readHeaderTimeout = 10 * time.Second
)

// Config says where and how a server listens.
type Config struct {
	// Address is HOST:PORT, or systemd:NAME for the activated socket with that
	// FileDescriptorName. The name may be left out if systemd passes only one socket.
	Address string

	// Hold is how long a request waits for a handler before it gets 503. The default is 10s.
	Hold time.Duration

	// Configure, if set, may edit the server's timeouts, protocols and TLSConfig. With a
	// TLSConfig the server speaks HTTPS. The Handler is given to [Serve], not set here.
	Configure func(*http.Server)
}

// Listen returns a manifold that offers a [Server]. It is starting until it listens.
func Listen(key engine.Key[*Server], wire func(*engine.In) Config) dependency.Manifold {
	return engine.Provide(key, wire, listen)
}

func listen(ctx context.Context, cfg Config, ready func(*Server)) error {
	s, err := newServer(ctx, cfg)
	if err != nil {
		return err
	}
	listener, err := openSocket(ctx, cfg.Address)
	if err != nil {
		return fmt.Errorf("cannot listen on %q: %w", cfg.Address, err)
	}
	defer listener.Close()
	s.addr = listener.Addr()

	var serveErr error
	served := make(chan struct{})
	go func() {
		defer close(served)
		if s.http.TLSConfig != nil {
			serveErr = s.http.ServeTLS(listener, "", "")
		} else {
			serveErr = s.http.Serve(listener)
		}
	}()
	ready(s)

	select {
	case <-ctx.Done():
	case <-served:
		if errors.Is(serveErr, http.ErrServerClosed) {
			// Serve has seen a shutdown. If it was only that of a nested engine, listen again.
			engine.Bounce(ctx)
			<-ctx.Done()
		}
	}
	s.close(ctx)
	<-served
	if errors.Is(serveErr, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("cannot serve on %v: %w", s.addr, serveErr)
}

func newServer(ctx context.Context, cfg Config) (*Server, error) {
	if cfg.Hold < 0 {
		return nil, errors.New("cannot listen: Hold is negative")
	}
	s := &Server{
		hold:     cmp.Or(cfg.Hold, defaultHold),
		attached: make(chan struct{}),
		closing:  make(chan struct{}),
		http: &http.Server{
			ReadHeaderTimeout: readHeaderTimeout,
			ErrorLog:          slog.NewLogLogger(engine.Logger(ctx).Handler(), slog.LevelWarn),
		},
	}
	if cfg.Configure != nil {
		cfg.Configure(s.http)
	}
	if s.http.Handler != nil || s.http.Addr != "" {
		return nil, errors.New("cannot listen: Configure sets Handler or Addr; use Serve and Config.Address")
	}
	s.http.Handler = http.HandlerFunc(s.dispatch)
	return s, nil
}

func openSocket(ctx context.Context, address string) (net.Listener, error) {
	if name, activated := strings.CutPrefix(address, "systemd:"); activated {
		return activatedSocket(name)
	}
	if address == "" {
		return nil, errors.New("the address is empty") // net.Listen would pick a port on every interface
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}
