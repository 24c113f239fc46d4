// Package pagetest serves the page of a real engine, for the tests of package ui and for those
// that open the page in a browser.
package pagetest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
	"github.com/plenum-agents/plenum/internal/inspect/ui"
	"github.com/plenum-agents/plenum/internal/inspect/ui/uitest"
)

// Markup is an error text that would show if it were taken for HTML.
const Markup = `</pre></title><img id="injected" src="x"> & "so on"`

// Machine returns a graph with a unit's graph nested in it. The unit's leadership tracker fails with Markup.
func Machine() dependency.Manifolds {
	return dependency.Manifolds{
		"agent": engine.Value(engine.Key[int]("agent"), 0),
		"unit": engine.Nested(func(in *engine.In) dependency.Manifolds {
			in.After("agent")
			return uitest.Unit(map[string]error{"leadership-tracker": errors.New(Markup)})
		}),
	}
}

// SocketPath returns a path that, unlike those in t.TempDir, is short enough for a socket.
func SocketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "ui")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "socket")
}

// StartAgent runs a real engine behind a real socket, and records it beside the socket,
// until stop or the end of the test.
func StartAgent(t *testing.T, socket, name string, graph dependency.Manifolds) (e *engine.Engine, stop func()) {
	t.Helper()
	cfg := engine.DefaultConfig()
	cfg.Name, cfg.Logger = name, loggo.NewContext(loggo.CRITICAL).GetLogger("")
	e, err := engine.New(cfg)
	must(t, err)
	must(t, e.InstallAll(graph))
	server, err := introspect.Listen(introspect.Config{Socket: socket})
	must(t, err)
	server.Serve(e, prometheus.NewRegistry())
	var recorder sync.WaitGroup
	recorder.Go(func() {
		dir := filepath.Join(filepath.Dir(socket), recording.Dir)
		recording.Record(context.Background(), e, dir, func(err error) { t.Error(err) })
	})
	stop = sync.OnceFunc(func() {
		defer recorder.Wait()
		must(t, errors.Join(server.Close(), worker.Stop(e)))
	})
	t.Cleanup(stop)
	return e, stop
}

// Agent returns the agent that StartAgent runs on a socket.
func Agent(name, socket string) ui.Agent {
	files := func(context.Context) (fs.FS, error) { return os.DirFS(filepath.Dir(socket)), nil }
	return ui.Agent{Name: name, Socket: introspect.NewClient(socket), Files: files}
}

// Serve is ServeSource for one agent.
func Serve(t *testing.T, socket, engineName string) (url string, stop func()) {
	t.Helper()
	return ServeSource(t, ui.Source{Agents: []ui.Agent{Agent("the agent", socket)}, Engine: engineName})
}

// ServeSource runs ui.Serve until stop or the end of the test, and returns the URL that it printed.
func ServeSource(t *testing.T, source ui.Source) (url string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := ui.Serve(ctx, source, "", out)
		out.CloseWithError(err)
		done <- err
	}()
	stop = sync.OnceFunc(func() { cancel(); must(t, <-done) })
	t.Cleanup(stop)
	line, err := bufio.NewReader(printed).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line), stop
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
