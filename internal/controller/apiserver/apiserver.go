// Package apiserver serves a controller's API over TLS: the RPC sockets, uploads,
// downloads and the log stream. On the same port it serves offline hubs over plain HTTP.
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
	"path/filepath"
	"sync"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/flags/gate"
	"github.com/plenum-agents/plenum/internal/controller/cluster"
	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/hubcharms"
	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// loginTimeout is how long a peer may keep a connection open without logging in.
const loginTimeout = 30 * time.Second

// Config is what the server needs.
type Config struct {
	Agent    *agent.Agent // the server listens on its first API address; see [ListenAddress]
	CertFile string       // a PEM file with the certificate and its key, which is read at each handshake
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
	userLogins  *loginLimiter
}

// Run serves until ctx ends. It calls ready with its address once it is listening.
func Run(ctx context.Context, cfg Config, ready func(net.Addr)) error {
	cert, err := pki.Open(cfg.CertFile)
	if err != nil {
		return fmt.Errorf("cannot load the server's certificate from %s: %w", cfg.CertFile, err)
	}
	address := cmp.Or(cfg.Agent.Config().APIListen, ListenAddress(cfg.Agent.Config().APIAddresses[0]))
	listener, err := listenDual(address, &tls.Config{
		GetCertificate: cert.GetCertificate, MinVersion: tls.VersionTLS12, GetConfigForClient: cfg.Node.ConfigForPeer,
	})
	if err != nil {
		return err
	}

	s := &server{
		Config:     cfg,
		userLogins: newLoginLimiter(),
		backend: facade.Backend{
			State: cfg.State, Logs: cfg.Logs, Node: cfg.Node, CACert: cfg.Agent.Config().CACert, Upgraded: cfg.Upgraded,
			CAKeyFile: filepath.Join(cfg.Agent.Dir(), "ca.key"), HubCache: hubcharms.CacheDir(cfg.Agent.Dir()),
		},
		connections: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "plenum_apiserver_connections", Help: "Open RPC connections.",
		}),
		loggedIn: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "plenum_apiserver_logged_in", Help: "RPC connections that have logged in.",
		}),
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "plenum_apiserver_calls_total", Help: "RPC calls answered, by whether they failed.",
		}, []string{"result"}),
	}
	s.backend.FindBinaries = s.findBinaries
	cfg.Registerer.MustRegister(s.connections, s.loggedIn, s.calls)

	// Closing an http.Server does not close its websockets. Cancelling this context does, and each request holds a read
	// lock so that Run can wait for all of them to end.
	ctx, cancel := context.WithCancel(ctx)
	var requests sync.RWMutex
	defer requests.Lock()
	defer cancel()
	routes := s.withOfflineHubs(cfg.Node.ServingPeers(s.withQuorum(withStallTimeout(stallTimeout, s.routes()))))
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
		ErrorLog:          log.New(io.Discard, "", 0), // or every failed handshake would be logged
	}
	context.AfterFunc(ctx, func() { httpServer.Close() })
	ready(listener.Addr())
	if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ListenAddress returns the address to listen on, for a server that clients reach at the address known. Unless known is
// a loopback address, the server listens on every interface, because the host may have the address only through NAT, or
// only once a bridge is up.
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

// router is an http.ServeMux. The test of who may use each route passes its own, to list the routes.
type router interface{ Handle(string, http.Handler) }

func (s *server) addRoutes(mux router) {
	mux.Handle("GET /api", http.HandlerFunc(s.serveRPC))
	mux.Handle("GET /model/{model}/api", http.HandlerFunc(s.serveRPC))
	mux.Handle("POST /model/{model}/charms", s.forUser(s.uploadCharm))
	mux.Handle("PUT /{model}/charms/{object}", withModelTag(s.forUser(s.putCharm)))
	mux.Handle("PUT /model/{model}/applications/{application}/resources/{name}", s.forUser(s.uploadResource))
	mux.Handle("GET /model/{model}/log", s.forUser(s.streamLog))
	mux.Handle("GET /model/{model}/blobs/{sha256}", s.forUserOrAgent(s.downloadBlob))
	mux.Handle("GET /model/{model}/binaries/{version}/{arch}", s.forUserOrAgent(s.describeBinaries))
	mux.Handle("GET /model/{model}/binaries/{version}/{arch}/{program}", s.forUserOrAgent(s.downloadBinary))
	mux.Handle("GET /backup", s.forUser(s.downloadBackup))
	mux.Handle("POST /binaries", s.forUser(s.uploadBinary))
	mux.Handle("GET /model/{model}/migration/log", s.forUserOrAgent(s.exportLog))
	mux.Handle("PUT /migration/blobs/{sha256}", s.forUser(s.importBlob))
	mux.Handle("PUT /migration/logs/{uuid}", s.forUser(s.importLog))
}

// login checks a caller's credentials, and returns its session.
func (s *server) login(
	ctx context.Context, peer, modelUUID string, credentials rpc.LoginParams,
) (*facade.Session, error) {
	tag, err := names.ParseTag(credentials.Tag)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", rpc.Unauthorized, err)
	}
	if err := s.backend.CheckUpgraded(); err != nil && tag.Kind() != names.UserTagKind {
		return nil, err
	}
	session := &facade.Session{Backend: s.backend, Tag: tag, GoClient: credentials.BakeryVersion > 0}
	if modelUUID != "" {
		find := s.State.ModelToVisit
		if tag.Kind() == names.ControllerAgentTagKind {
			find = s.State.Model // the migration master still has work to do after the model has moved
		}
		if session.Model, err = find(modelUUID); err != nil {
			return nil, err
		}
	}
	if tag.Kind() == names.UserTagKind {
		err = s.userLogins.try(ctx, peer, func() (err error) {
			session.User, err = s.State.LogInUser(tag.Id(), credentials.Password)
			return err
		})
		if credentials.Password == "" && errors.Is(err, rpc.Unauthorized) {
			err = fmt.Errorf("%w: macaroons are not supported, so put the password in accounts.yaml", err)
		}
	} else {
		err = s.State.Authenticate(ctx, session.Model, tag, credentials.Password, credentials.Nonce)
	}
	if err != nil {
		return nil, err
	}
	if tag.Kind() == names.ControllerAgentTagKind {
		session.Model = session.Model.Leased(credentials.Nonce)
	}
	return session, nil
}
