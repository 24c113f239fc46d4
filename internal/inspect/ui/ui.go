// Package ui serves a page of agents' engines, live or from their flight recordings, on loopback.
//
// A watcher keeps what is known of one agent, and a monitor runs the watchers while a page is open.
// A scene is all the agents at one time. The page is rendered here, from a scene and the view in the
// URL, and streamed to the browser, whose script patches it in. The page cannot change an agent.
package ui

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

//go:embed static templates
var files embed.FS

// Socket reaches a running agent, as an *introspect.Client does. It is asked again after
// any error, so it must find an agent that has restarted.
type Socket interface {
	Snapshot(ctx context.Context, engineName string) (engine.Snapshot, error)
	Events(ctx context.Context, engineName string) iter.Seq2[engine.Event, error]
}

// Agent is a process whose engines the page shows. It need not be running.
type Agent struct {
	Name   string
	Socket Socket // nil if there are only files

	// Files returns the agent's directory, or a bug report, with the flight recording.
	Files func(context.Context) (fs.FS, error)
}

// Source is what the page shows.
type Source struct {
	Agents []Agent

	// List, if set, returns the agents that exist now, since machines come and go.
	List func(context.Context) ([]Agent, error)

	// Model, if set, names the model that the agents are of. The page then opens on an overview.
	Model string

	// Engine, if set, limits the page to one engine and those nested in it.
	Engine string

	// At, if set, is the time that the page opens at.
	At time.Time
}

// Serve prints the URL of the page as a line to out, and serves it until ctx ends.
// It listens at a loopback HOST:PORT, or on a free port if listen is "".
func Serve(ctx context.Context, source Source, listen string, out io.Writer) error {
	listener, err := listenOnLoopback(cmp.Or(listen, "127.0.0.1:0"))
	if err != nil {
		return fmt.Errorf("cannot listen on %q: %w", listen, err)
	}
	defer listener.Close()
	m := newMonitor(source)
	if err := m.check(ctx); err != nil {
		return fmt.Errorf("cannot show the engine: %w", err)
	}
	var monitoring sync.WaitGroup
	defer monitoring.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	monitoring.Go(func() { m.run(ctx) })

	token, fragment := rand.Text(), ""
	if !source.At.IsZero() {
		fragment = view{At: source.At}.link()
	}
	if _, err := fmt.Fprintf(out, "http://%s/%s/%s\n", listener.Addr(), token, fragment); err != nil {
		return fmt.Errorf("cannot print the page's URL: %w", err)
	}

	static, _ := fs.Sub(files, "static") // it fails only for an invalid name
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	mux.HandleFunc("GET /live", m.serveLive)
	server := &http.Server{Handler: guard(token, mux), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("cannot serve the page: %w", err)
	}
	return nil
}

func listenOnLoopback(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return nil, errors.New("expected HOST:PORT, such as 127.0.0.1:8080")
	case !isLoopback(host):
		return nil, errors.New("the page is served only on loopback, such as 127.0.0.1")
	case host == "localhost":
		host = "127.0.0.1" // whatever the resolver would say
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
