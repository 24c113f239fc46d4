// Package apiserver serves a controller's API over TLS: the RPC sockets, uploads,
// downloads and the log stream.
package apiserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/controller/cluster"
	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// loginTimeout is how long a peer that has not said who it is may keep a connection.
const loginTimeout = 30 * time.Second

// Config is what the server needs.
type Config struct {
	Agent    *agent.Agent // its first API address says where to listen; see [ListenAddress]
	CertFile string       // PEM, with the key
	Binaries string       // the directory of the controller's own programs

	State *state.Controller
	Node  *cluster.Node
	Logs  *logs.Store

	// Upgraded, if set, opens when the controller's upgrade steps have run.
	Upgraded gate.Waiter

	Logger     loggo.Logger
	Registerer prometheus.Registerer
}

type server struct {
	Config
	backend     facade.Backend
	connections prometheus.Gauge
	loggedIn    prometheus.Gauge
	calls       *prometheus.CounterVec
	publishing  sync.Mutex
	guesses     *guesses
}

// Run serves until ctx ends. It calls ready with its address once it is listening.
func Run(ctx context.Context, cfg Config, ready func(net.Addr)) error {
	cert, err := tls.LoadX509KeyPair(cfg.CertFile, cfg.CertFile)
	if err != nil {
		return fmt.Errorf("cannot load the server's certificate: %w", err)
	}
	address := cmp.Or(cfg.Agent.Config().APIListen, ListenAddress(cfg.Agent.Config().APIAddresses[0]))
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12, GetConfigForClient: cfg.Node.ConfigForPeer})
	if err != nil {
		return err
	}

	s := &server{
		Config:      cfg,
		guesses:     newGuesses(),
		backend:     facade.Backend{State: cfg.State, Logs: cfg.Logs, Node: cfg.Node, CACert: cfg.Agent.Config().CACert, Upgraded: cfg.Upgraded},
		connections: prometheus.NewGauge(prometheus.GaugeOpts{Name: "plenum_apiserver_connections", Help: "Open RPC connections."}),
		loggedIn:    prometheus.NewGauge(prometheus.GaugeOpts{Name: "plenum_apiserver_logged_in", Help: "RPC connections that have logged in."}),
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "plenum_apiserver_calls_total", Help: "RPC calls answered, by whether they failed.",
		}, []string{"result"}),
	}
	s.backend.FindBinaries = s.findBinaries
	cfg.Registerer.MustRegister(s.connections, s.loggedIn, s.calls)

	// Websockets are beyond the reach of http.Server, so requests end by this context, and are counted.
	ctx, cancel := context.WithCancel(ctx)
	var requests sync.RWMutex
	defer requests.Lock()
	defer cancel()
	routes := cfg.Node.ServingPeers(s.withQuorum(droppingStalled(stallTimeout, s.routes())))
	httpServer := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.TryRLock() {
				defer requests.RUnlock()
				routes.ServeHTTP(w, r)
			} else {
				http.Error(w, "the controller is stopping", http.StatusServiceUnavailable)
			}
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: loginTimeout,
		MaxHeaderBytes:    maxHeaderSize,
		IdleTimeout:       loginTimeout,
		ErrorLog:          log.New(io.Discard, "", 0), // it would be a line for each failed handshake
	}
	context.AfterFunc(ctx, func() { httpServer.Close() })
	ready(listener.Addr())
	if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ListenAddress returns where a server that is known by an address listens. Unless that
// is a loopback address it is on every interface, since the host may have it only
// through NAT, or only once a bridge is up.
func ListenAddress(known string) string {
	host, port, _ := net.SplitHostPort(known)
	if net.ParseIP(host).IsLoopback() {
		return known
	}
	return ":" + port
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	s.addRoutes(mux)
	return mux
}

// router is an http.ServeMux, or the test that asks who may use each route.
type router interface{ Handle(string, http.Handler) }

func (s *server) addRoutes(mux router) {
	mux.Handle("GET /api", http.HandlerFunc(s.serveRPC))
	mux.Handle("GET /model/{model}/api", http.HandlerFunc(s.serveRPC))
	mux.Handle("POST /model/{model}/charms", s.forUser(s.uploadCharm))
	mux.Handle("PUT /model/{model}/applications/{application}/resources/{name}", s.forUser(s.uploadResource))
	mux.Handle("GET /model/{model}/log", s.forUser(s.streamLog))
	mux.Handle("GET /model/{model}/blobs/{sha256}", s.forAnyone(s.downloadBlob))
	mux.Handle("GET /model/{model}/binaries/{version}/{arch}", s.forAnyone(s.describeBinaries))
	mux.Handle("GET /model/{model}/binaries/{version}/{arch}/{program}", s.forAnyone(s.downloadBinary))
	mux.Handle("GET /backup", s.forUser(s.downloadBackup))
	mux.Handle("POST /binaries", s.forUser(s.uploadBinary))
	mux.Handle("GET /model/{model}/migration/log", s.forAnyone(s.exportLog))
	mux.Handle("PUT /migration/blobs/{sha256}", s.forUser(s.importBlob))
	mux.Handle("PUT /migration/logs/{uuid}", s.forUser(s.importLog))
}

// login returns the session of a caller whose credentials are good.
func (s *server) login(ctx context.Context, peer, modelUUID string, credentials rpc.LoginParams) (*facade.Session, error) {
	tag, err := names.ParseTag(credentials.Tag)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", rpc.Unauthorized, err)
	}
	if err := s.backend.CheckUpgraded(); err != nil && tag.Kind() != names.UserTagKind {
		return nil, err
	}
	session := &facade.Session{Backend: s.backend, Tag: tag}
	if modelUUID != "" {
		find := s.State.ModelToVisit
		if tag.Kind() == names.ControllerAgentTagKind {
			find = s.State.Model // its migration-master has work to do after the hand-over
		}
		if session.Model, err = find(modelUUID); err != nil {
			return nil, err
		}
	}
	check := func() error {
		return s.State.Authenticate(ctx, session.Model, tag, credentials.Password, credentials.Nonce)
	}
	if tag.Kind() == names.UserTagKind {
		err = s.guesses.try(ctx, peer, check)
	} else {
		err = check()
	}
	if err != nil {
		return nil, err
	}
	if tag.Kind() == names.ControllerAgentTagKind {
		session.Model = session.Model.Leased(credentials.Nonce)
	}
	return session, nil
}
