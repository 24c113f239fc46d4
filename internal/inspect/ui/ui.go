// Package ui serves a live page of an agent's engines, on loopback.
//
// The page is rendered here and streamed to the browser, whose script only patches
// it in. The page is read-only: it cannot change the agent.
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
	"time"

	"github.com/plenum-agents/plenum/engine"
)

//go:embed static page.html
var files embed.FS

// Agent is a running agent, such as an *introspect.Client. It is asked again after
// any error, so it must find an agent that has restarted.
type Agent interface {
	Snapshot(ctx context.Context, engineName string) (engine.Snapshot, error)
	History(ctx context.Context, engineName string) ([]engine.Event, error)
	Events(ctx context.Context, engineName string) iter.Seq2[engine.Event, error]
}

// Source names the engine to show, together with its nested engines.
type Source struct {
	Agent  Agent
	Engine string // "" for the agent's root engine
}

// Serve prints the URL of the page as a line to out, and serves it until ctx ends.
// It listens at a loopback HOST:PORT, or on a free port if listen is "". The agent must be running at the
// start, but may stop and restart afterwards.
func Serve(ctx context.Context, source Source, listen string, out io.Writer) error {
	listener, err := listenOnLoopback(cmp.Or(listen, "127.0.0.1:0"))
	if err != nil {
		return fmt.Errorf("cannot listen on %q: %w", listen, err)
	}
	defer listener.Close()
	w := &watcher{Source: source}
	if err := w.observe(ctx, "").err; err != nil {
		return fmt.Errorf("cannot show the engine: %w", err)
	}
	token := rand.Text()
	if _, err := fmt.Fprintf(out, "http://%s/%s/\n", listener.Addr(), token); err != nil {
		return fmt.Errorf("cannot print the page's URL: %w", err)
	}

	static, _ := fs.Sub(files, "static") // it fails only for an invalid name
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	mux.HandleFunc("GET /live", w.serveLive)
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
