package agent_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
)

func idle(after ...string) dependency.Manifold {
	return manifoldOf(func(ctx context.Context) error { <-ctx.Done(); return nil }, after...)
}

// startAgent runs an agent until its graph is installed. Calling stop ends it and returns Run's error.
func startAgent(t *testing.T, opts agent.Options) (handle *engine.Engine, stop func() error) {
	t.Helper()
	running, manifolds := make(chan *engine.Engine, 1), opts.Manifolds
	opts.Manifolds = func(env agent.Env) dependency.Manifolds {
		graph := manifolds(env)
		graph["announcer"] = manifoldOf(func(context.Context) error { running <- env.Handle; return nil })
		return graph
	}
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = agent.Run(t.Context(), opts)
	}()
	t.Cleanup(func() { <-done })
	select {
	case handle = <-running:
	case <-done:
		t.Fatalf("Run returned %v", err)
	}
	return handle, func() error { handle.Kill(); <-done; return err }
}

func get(mux *http.ServeMux, path string) (status int, body string) {
	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code, reply.Body.String()
}

func TestFailedStopExitsNonZero(t *testing.T) {
	flush := errors.New("cannot flush")
	for name, m := range map[string]dependency.Manifold{
		"plain":  failingAtStop(flush),
		"joined": failingAtStop(errors.Join(context.Canceled, flush)),
		"nested": engine.Nested(engine.Fixed(dependency.Manifolds{"inner": failingAtStop(flush)})),
	} {
		opts := optionsFor(t, dependency.Manifolds{"outbox": m})
		handle, stop := startAgent(t, opts)
		if err := handle.AwaitReady(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := stop(); !errors.Is(err, flush) || agent.ExitCode(err) != 1 {
			t.Errorf("%s: got %v, with exit code %d", name, err, agent.ExitCode(err))
		}
		wantInFile(t, filepath.Join(opts.Dir, "agent.log"), "WARNING")
	}
}

func TestMisspeltInputIsLogged(t *testing.T) {
	opts := optionsFor(t, dependency.Manifolds{"store": idle(), "server": idle("stoer")})
	_, stop := startAgent(t, opts)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	wantInFile(t, filepath.Join(opts.Dir, "agent.log"), "the graph of demo has mistakes")
	wantInFile(t, filepath.Join(opts.Dir, "agent.log"), `"stoer"`)
}

func TestProgramBringsItsMuxAndRegistry(t *testing.T) {
	opts := optionsFor(t, dependency.Manifolds{"store": idle()})
	opts.Mux, opts.Registry = http.NewServeMux(), prometheus.NewRegistry()
	opts.Registry.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "own_total", Help: "Own."}))
	_, stop := startAgent(t, opts)

	waitForStatus(t, opts.Mux, "/readyz", http.StatusOK)
	_, scrape := get(opts.Mux, "/metrics")
	for _, want := range []string{
		"own_total 0", `plenum_engine_manifold_starts_total{engine="demo",manifold="store"} 1`,
	} {
		if !strings.Contains(scrape, want) {
			t.Errorf("the scrape lacks %s", want)
		}
	}

	if err := stop(); err != nil {
		t.Fatal(err)
	}
	if left, err := opts.Registry.Gather(); len(left) != 1 || err != nil {
		t.Errorf("after Run the registry has %d metrics (error %v), want only the program's own", len(left), err)
	}
	if status, _ := get(opts.Mux, "/healthz"); status != http.StatusServiceUnavailable {
		t.Errorf("after Run /healthz gives %d", status)
	}
}

func TestWorkersSeeTheValuesOfTheContext(t *testing.T) {
	type regionKey struct{}
	ctx, stop := context.WithCancel(context.WithValue(t.Context(), regionKey{}, "eu"))
	var region any
	worker := manifoldOf(func(ctx context.Context) error { region = ctx.Value(regionKey{}); stop(); return nil })
	graph := dependency.Manifolds{"host": engine.Nested(engine.Fixed(dependency.Manifolds{"inner": worker}))}
	if err := agent.Run(ctx, optionsFor(t, graph)); err != nil || region != "eu" {
		t.Errorf("the worker saw %v, and Run returned %v", region, err)
	}
}

func TestDirKeepsTheLogWritersOfTheProgram(t *testing.T) {
	opts, own := optionsFor(t, dependency.Manifolds{}), new(loggo.TestWriter)
	if err := opts.Logging.AddWriter(loggo.DefaultWriterName, own); err != nil {
		t.Fatal(err)
	}
	_, stop := startAgent(t, opts)
	opts.Logging.GetLogger("app").Warningf("during")
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	opts.Logging.GetLogger("app").Warningf("after")

	var messages []string
	for _, entry := range own.Log() {
		if entry.Module == "app" {
			messages = append(messages, entry.Message)
		}
	}
	if got := strings.Join(messages, " "); got != "during after" {
		t.Errorf("the program's writer got %q", got)
	}
	wantInFile(t, filepath.Join(opts.Dir, "agent.log"), "during")
}

func TestSlog(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	opts := optionsFor(t, dependency.Manifolds{"store": manifoldOf(func(ctx context.Context) error {
		engine.Logger(ctx).Info("opened")
		<-ctx.Done()
		return nil
	})})
	opts.Slog = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	handle, stop := startAgent(t, opts)
	if err := errors.Join(handle.AwaitReady(t.Context()), stop()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"demo is starting", "msg=opened engine=demo manifold=store", "cause=shutdown"} {
		wantInFile(t, file.Name(), want)
	}
	wantInFile(t, filepath.Join(opts.Dir, "agent.log"), "msg=opened")
}

func TestNoSignals(t *testing.T) {
	own := make(chan os.Signal, 1)
	signal.Notify(own, syscall.SIGTERM)
	defer signal.Stop(own)
	opts := optionsFor(t, dependency.Manifolds{})
	opts.NoSignals = true
	_, stop := startAgent(t, opts)

	for range 2 { // an agent that listened would fail at the second signal
		if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		<-own
	}
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	log, err := os.ReadFile(filepath.Join(opts.Dir, "agent.log"))
	if err != nil || strings.Contains(string(log), "signal") {
		t.Errorf("the agent took the signal (error %v):\n%s", err, log)
	}
}
