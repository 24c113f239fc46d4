package introspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/engine"
	enginemetrics "github.com/plenum-agents/plenum/engine/metrics"
)

// closeGrace is how long Close lets answers in progress finish, the last events among them.
const closeGrace = 500 * time.Millisecond

// Config says where a Server listens. Its zero value works.
type Config struct {
	// Name is the agent's, for Info.
	Name string

	// Dir, if set, is where [Find] will look for the agent. It is made if need be,
	// and only one server at a time can have it.
	Dir string

	// Socket is the path of the unix socket. The default is in a private
	// directory under the system's temporary one.
	Socket string

	// MetricsAddress is the TCP address. The default is a free loopback port, or
	// none if Mux is set.
	MetricsAddress string

	// Mux, if set, gets the routes that are served over TCP, beside its own.
	Mux *http.ServeMux
}

// Server is an agent's unix socket and its TCP listener.
type Server struct {
	info        Info
	dir         string
	socket, tcp net.Listener // tcp is nil if the program serves mux itself
	mux         *http.ServeMux
	undo        []func() error // run by Close, last first
}

// Listen claims the directory and the addresses, so that a program can fail before
// it has started any work. Callers wait until [Server.Serve].
func Listen(cfg Config) (*Server, error) {
	s := &Server{info: Info{Name: cfg.Name, PID: os.Getpid()}, dir: cfg.Dir, mux: cmp.Or(cfg.Mux, http.NewServeMux())}
	if err := s.listen(cfg); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) listen(cfg Config) (err error) {
	if cfg.Dir != "" {
		if err := s.claim(cfg.Dir); err != nil {
			return fmt.Errorf("cannot use %s: %w", cfg.Dir, err)
		}
	}

	if err := checkRoutes(s.mux); err != nil {
		return err
	}
	if cfg.Mux == nil || cfg.MetricsAddress != "" {
		if err := s.listenTCP(cmp.Or(cfg.MetricsAddress, "127.0.0.1:0")); err != nil {
			return fmt.Errorf("cannot serve metrics: %w", err)
		}
	}

	if cfg.Socket == "" {
		dir, err := makeRuntimeDir(cfg.Dir)
		if err != nil {
			return fmt.Errorf("cannot make the runtime directory: %w", err)
		}
		s.onClose(func() error { return removeIfExists(dir) })
		cfg.Socket = filepath.Join(dir, socketName)
	}
	if s.info.Socket, err = filepath.Abs(cfg.Socket); err != nil {
		return fmt.Errorf("cannot listen on %s: %w", cfg.Socket, err)
	}
	if s.socket, err = listenPrivate(s.info.Socket); err != nil {
		return fmt.Errorf("cannot listen on %s: %w", s.info.Socket, err)
	}
	s.onClose(func() error { _ = s.socket.Close(); return removeIfExists(s.info.Socket) })

	if cfg.Dir != "" {
		withdraw, err := publish(cfg.Dir, s.info)
		if err != nil {
			return fmt.Errorf("cannot record where the agent is: %w", err)
		}
		s.onClose(withdraw)
	}
	return nil
}

func (s *Server) listenTCP(address string) (err error) {
	if s.tcp, err = net.Listen("tcp", address); err != nil {
		return err
	}
	s.onClose(func() error { _ = s.tcp.Close(); return nil }) // Serve may have closed it
	addr := s.tcp.Addr().(*net.TCPAddr)
	s.info.MetricsURL, s.info.MetricsEverywhere = metricsURL(addr), addr.IP.IsUnspecified()
	return nil
}

func (s *Server) claim(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	unlock, err := lockDir(dir)
	if err != nil {
		return err
	}
	s.onClose(unlock)
	return removeRemains(dir)
}

// metricsURL gives an address that can be dialled, which a wildcard is not.
func metricsURL(addr *net.TCPAddr) string {
	if addr.IP.IsUnspecified() {
		addr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: addr.Port}
	}
	return "http://" + addr.String() + "/metrics"
}

// Info says where the server listens.
func (s *Server) Info() Info { return s.info }

// Serve answers for e, in the background, until Close.
func (s *Server) Serve(e *engine.Engine, metrics prometheus.Gatherer) {
	s.ServeCompact(e, metrics, enginemetrics.Compact(e, metrics))
}

// ServeCompact is Serve for a program that has a cheaper way to gather what /metrics?compact=true gives.
func (s *Server) ServeCompact(e *engine.Engine, metrics, compact prometheus.Gatherer) {
	s.serve(s.socket, debugHandler(e, reporter{root: e, dir: s.dir, metrics: metrics}))
	addMonitorRoutes(s.mux, e, metrics, compact)
	if s.tcp != nil {
		s.serve(s.tcp, s.mux)
	}
}

func (s *Server) serve(l net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) }) // it retries all that can be retried
	s.onClose(func() error {
		defer serving.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
}

func (s *Server) onClose(undo func() error) { s.undo = append(s.undo, undo) }

// Close stops the server, and removes the files that it made.
func (s *Server) Close() (err error) {
	for ; len(s.undo) > 0; s.undo = s.undo[:len(s.undo)-1] {
		err = errors.Join(err, s.undo[len(s.undo)-1]())
	}
	return err
}
