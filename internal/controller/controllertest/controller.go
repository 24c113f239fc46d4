// Package controllertest runs a real controller inside a test: its stores and its
// API server, but none of its models' workers. So nothing happens to a model unless
// the test does it.
package controllertest

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller"
	"github.com/plenum-agents/plenum/internal/controller/apiserver"
	"github.com/plenum-agents/plenum/internal/controller/cluster"
	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Controller is a running controller, and one of its models. A method that cannot
// do its job ends the test.
type Controller struct {
	State *state.Controller
	Model *state.Model

	// Agent is the controller's own agent, and has its data directory.
	Agent *agent.Agent

	Address, CACert string
	AdminPassword   string

	// HubDir is the offline hub of each model that names no other, so that no test reaches the real one.
	HubDir string

	t   testing.TB
	api *server
}

type server struct {
	cfg  apiserver.Config
	stop func()
}

// New starts a controller that lasts as long as the test. Its Model is "default".
func New(t testing.TB) *Controller {
	t.Helper()
	return On(t, noProvider{})
}

// On is New with a provider for its models, under the name "none".
func On(t testing.TB, p provider.Provider) *Controller {
	t.Helper()
	return WithQuota(t, p, 0)
}

// WithQuota is On with a quota for the store. Zero means the default.
func WithQuota(t testing.TB, p provider.Provider, quotaMiB int) *Controller {
	t.Helper()
	c := &Controller{t: t, AdminPassword: rand.Text(), HubDir: t.TempDir()}
	dir, providers := controller.Dir(t.TempDir()), provider.Registry{"none": p}
	made, err := dir.Create(params.Bootstrap{
		Provider: "none", AdminPassword: c.AdminPassword,
		Settings: map[string]string{"api-port": "0", params.HubSetting: c.HubDir},
	}, providers)
	c.must(err)
	c.Address, c.CACert = made.Addresses[0], made.CACert
	c.Agent, err = agent.Open(string(dir))
	c.must(err)

	logger := loggo.NewContext(loggo.WARNING).GetLogger("controller")
	c.State, _ = start(t, controller.RunState, controller.StateConfig{
		Dir: dir, Providers: providers, Logger: logger, QuotaMiB: strconv.Itoa(quotaMiB),
	})
	c.State.CheckStamps()
	c.api = &server{cfg: apiserver.Config{Agent: c.Agent, CertFile: dir.CertFile(), State: c.State, Logger: logger}}
	c.api.cfg.Binaries = filepath.Join(string(dir), "bin")
	blobs, _ := start(t, controller.RunBlobs, dir)
	c.api.cfg.Logs, _ = start(t, controller.RunLogs, dir)
	c.api.cfg.Node, _ = start(t, cluster.Run, cluster.Config{
		Agent: c.Agent, Dir: dir, State: c.State, Blobs: blobs, Logs: c.api.cfg.Logs, Logger: logger,
	})
	start(t, cluster.RunQuorum, c.api.cfg.Node)
	c.StartAPI()
	return c.In("default")
}

// For returns the same controller for a subtest.
func (c *Controller) For(t testing.TB) *Controller {
	other := *c
	other.t = t
	return &other
}

// NewModel is For with a new, empty Model.
func (c *Controller) NewModel(t testing.TB) *Controller {
	t.Helper()
	other := c.For(t)
	var err error
	other.Model, err = c.State.AddModel(t.Context(), "m"+strings.ToLower(rand.Text()), "", nil)
	other.must(err)
	return other
}

// In returns the same controller with another Model: "controller" or "default".
func (c *Controller) In(model string) *Controller {
	c.t.Helper()
	models, err := c.State.Models(c.t.Context())
	c.must(err)
	for _, summary := range models {
		if summary.Name == model {
			other := *c
			other.Model, err = c.State.Model(summary.UUID)
			c.must(err)
			return &other
		}
	}
	c.t.Fatalf("there is no model %q", model)
	return nil
}

// Logs returns the models' logs, which a test can add to while the API server is stopped.
func (c *Controller) Logs() *logs.Store { return c.api.cfg.Logs }

// StopAPI stops the API server, which breaks every connection.
func (c *Controller) StopAPI() { c.api.stop() }

// StartAPI starts the API server again, at the same address.
func (c *Controller) StartAPI() {
	c.t.Helper()
	c.api.cfg.Registerer = prometheus.NewRegistry()
	_, c.api.stop = start[net.Addr](c.t, apiserver.Run, c.api.cfg)
}

// Change makes a change to the model, even a frozen one.
func (c *Controller) Change(edit func(*state.Txn) error) {
	c.t.Helper()
	c.must(c.Model.ChangeEvenIfFrozen(c.t.Context(), edit))
}

func (c *Controller) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// start runs a worker, and returns its value. The worker outlives the test's context, so that anything that the
// test starts later can stop first.
func start[T, C any](t testing.TB, run func(context.Context, C, func(T)) error, cfg C) (value T, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	values, ended := make(chan T, 1), make(chan error, 1)
	go func() { ended <- run(ctx, cfg, func(v T) { values <- v }) }()
	select {
	case value = <-values:
	case err := <-ended:
		cancel()
		t.Fatalf("cannot start the controller: %v", err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("the controller failed: %v", err)
		}
	})
	t.Cleanup(stop)
	return value, stop
}

type noProvider struct{}

func (noProvider) Validate(provider.Config, *provider.Config) error { return nil }

func (noProvider) Traits() provider.Traits { return provider.Traits{} }

func (noProvider) Open(context.Context, provider.Config) (provider.Cloud, error) {
	return nil, errors.New("this controller has no cloud")
}
