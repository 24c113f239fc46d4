package introspect_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen(t *testing.T, cfg introspect.Config) *introspect.Server {
	t.Helper()
	server, err := introspect.Listen(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func wantRefusal(t *testing.T, cfg introspect.Config, want string) {
	t.Helper()
	if _, err := introspect.Listen(cfg); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// serve runs an engine with the manifolds store and server.
func serve(t *testing.T) (*engine.Engine, *introspect.Server) {
	cfg := engine.DefaultConfig()
	cfg.Logger = loggo.NewContext(loggo.CRITICAL).GetLogger("")
	e, server := must(engine.New(cfg)), listen(t, introspect.Config{})
	t.Cleanup(func() { e.Kill(); _ = e.Wait() })
	store := engine.Key[int]("store")
	graph := dependency.Manifolds{
		"store":  engine.Value(store, 1),
		"server": engine.Run(store.Need, func(ctx context.Context, _ int) error { <-ctx.Done(); return nil }),
	}
	if err := errors.Join(e.InstallAll(graph), e.Await(t.Context())); err != nil {
		t.Fatal(err)
	}
	server.Serve(e, prometheus.NewRegistry())
	return e, server
}

// wantAnswer makes a GET of the server at an address.
func wantAnswer(t *testing.T, network, address, path string, status int, text string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial(network, address)
		},
	}}
	resp, err := client.Get("http://agent" + path)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body := string(must(io.ReadAll(resp.Body))); resp.StatusCode != status || !strings.Contains(body, text) {
		t.Errorf("%s: got %s, want %d and %q:\n%s", path, resp.Status, status, text, body)
	}
}

func TestSocketEndpoints(t *testing.T) {
	_, server := serve(t)
	const gzip = "\x1f\x8b"
	for path, want := range map[string]string{
		"/report":                           `"start-count": 1`,
		"/graph":                            "needs store",
		"/graph?format=mermaid&reduced=1":   "flowchart",
		"/why":                              "Every manifold is started",
		"/why?engine=main&manifold=server":  "server is started",
		"/history":                          `"state":"started"`,
		"/debug/pprof/goroutine?debug=1":    `"manifold":"server"`,
		"/debug/pprof/heap":                 gzip,
		"/debug/pprof/profile?seconds=0.01": gzip,
		"/debug/pprof/trace?seconds=0.01":   "trace",
	} {
		wantAnswer(t, "unix", server.Info().Socket, path, http.StatusOK, want)
	}
	for path, want := range map[string]string{
		"/graph?format=png":              "the formats are",
		"/debug/pprof/nope":              "goroutine",
		"/debug/pprof/heap?debug=x":      "must be a number",
		"/debug/pprof/trace?seconds=-10": "positive",
	} {
		wantAnswer(t, "unix", server.Info().Socket, path, http.StatusBadRequest, want)
	}
	wantAnswer(t, "unix", server.Info().Socket, "/bounce?manifold=store", http.StatusMethodNotAllowed, "")
}

func TestHeapProfileCollectsFirst(t *testing.T) {
	_, server := serve(t)
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	want := fmt.Sprintf("# NumForcedGC = %d\n", stats.NumForcedGC+1)
	wantAnswer(t, "unix", server.Info().Socket, "/debug/pprof/heap?gc=1&debug=1", http.StatusOK, want)
}

func TestTCPEndpoints(t *testing.T) {
	e, server := serve(t)
	address := strings.TrimSuffix(strings.TrimPrefix(server.Info().MetricsURL, "http://"), "/metrics")
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Errorf("the default address is %s", address)
	}
	want := func(status int, paths ...string) {
		t.Helper()
		for _, path := range paths {
			wantAnswer(t, "tcp", address, path, status, "")
		}
	}
	want(http.StatusOK, "/metrics", "/healthz", "/readyz")
	want(http.StatusNotFound, "/", "/report", "/events", "/stacks", "/bounce", "/debug/pprof/heap")

	if err := e.Uninstall("store"); err != nil {
		t.Fatal(err)
	}
	want(http.StatusOK, "/healthz")
	want(http.StatusServiceUnavailable, "/readyz")

	e.Kill()
	_ = e.Wait()
	want(http.StatusServiceUnavailable, "/healthz")
}

func TestEventsEndWithTheEngine(t *testing.T) {
	e, server := serve(t)
	var last engine.Event
	for ev, err := range introspect.NewClient(server.Info().Socket).Events(t.Context(), "") {
		if err != nil {
			t.Fatal(err)
		}
		e.Kill()
		last = ev
	}
	if last.Manifold != "store" || last.State != engine.Stopped {
		t.Errorf("the last event is %v", last)
	}
}

func TestCloseCutsOffAFollower(t *testing.T) {
	_, server := serve(t)
	var last error
	for _, last = range introspect.NewClient(server.Info().Socket).Events(t.Context(), "") {
		if err := server.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if last == nil {
		t.Error("a stream that was cut off ended as if the engine had stopped")
	}
}

func TestDefaultSocketsAreShortPrivateAndDistinct(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	t.Setenv("TMPDIR", long)
	for _, dir := range []string{filepath.Join(long, "a"), filepath.Join(long, "b")} {
		want := listen(t, introspect.Config{Name: "machine-0", Dir: dir}).Info()
		if got, err := introspect.Find(dir); err != nil || got != want {
			t.Errorf("Find gave %+v and %v, want %+v", got, err, want)
		}
		for path, mode := range map[string]fs.FileMode{want.Socket: 0o600, filepath.Dir(want.Socket): 0o700} {
			if got := must(os.Stat(path)).Mode().Perm(); got != mode {
				t.Errorf("%s has mode %v", path, got)
			}
		}
	}
}

func TestRuntimeDirMustBePrivate(t *testing.T) {
	cfg := introspect.Config{Dir: t.TempDir()}
	server := listen(t, cfg)
	runtime := filepath.Dir(server.Info().Socket)
	t.Cleanup(func() { _ = os.Remove(runtime) })

	if err := errors.Join(server.Close(), os.Mkdir(runtime, 0o700), os.Chmod(runtime, 0o755)); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, cfg, "lets other users in")

	if os.Geteuid() == 0 { // only root can give a directory away
		if err := errors.Join(os.Chmod(runtime, 0o700), os.Chown(runtime, 12345, -1)); err != nil {
			t.Fatal(err)
		}
		wantRefusal(t, cfg, "belongs to user 12345")
	}

	if err := errors.Join(os.Remove(runtime), os.Symlink(t.TempDir(), runtime)); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, cfg, "is not a directory")
}

func TestChosenSocket(t *testing.T) {
	dir := must(os.MkdirTemp("/tmp", "plenum")) // short enough on macOS too
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "debug.sock")

	stale := must(net.ListenUnix("unix", &net.UnixAddr{Name: path}))
	wantRefusal(t, introspect.Config{Socket: path}, "another program listens there")
	stale.SetUnlinkOnClose(false)
	_ = stale.Close()
	if err := listen(t, introspect.Config{Socket: path}).Close(); err != nil {
		t.Fatal(err)
	}

	if err := os.WriteFile(path, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, introspect.Config{Socket: path}, "is not a socket")
	wantRefusal(t, introspect.Config{Socket: path + strings.Repeat("x", 100)}, "at most 103")
	if got := string(must(os.ReadFile(path))); got != "precious" {
		t.Errorf("the file now holds %q", got)
	}
}

func TestNoAgent(t *testing.T) {
	damaged := t.TempDir()
	if err := os.WriteFile(filepath.Join(damaged, "agent.json"), []byte(`{"sock`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent"), damaged} {
		if _, err := introspect.Find(dir); !errors.Is(err, introspect.ErrNotRunning) {
			t.Errorf("Find: %v", err)
		}
		if err := introspect.Cleanup(dir); err != nil {
			t.Errorf("Cleanup: %v", err)
		}
	}
}
