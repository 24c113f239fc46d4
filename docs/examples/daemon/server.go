package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/plenum-agents/plenum/engine"
)

const maxNote = 1 << 20

// ServerConfig is what serve needs.
type ServerConfig struct {
	Address string
	Store   *Store
	Metrics prometheus.Registerer
}

// serve answers GET and PUT of /NAME.
func serve(ctx context.Context, cfg ServerConfig) error {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "notes_requests_total", Help: "Requests served."}, []string{"code"})
	cfg.Metrics.MustRegister(requests)

	listener, err := net.Listen("tcp", cfg.Address)
	if err != nil {
		return fmt.Errorf("cannot serve notes: %w", err)
	}
	engine.SetReport(ctx, func() map[string]any { return map[string]any{"address": listener.Addr().String()} })

	server := &http.Server{
		Handler:      promhttp.InstrumentHandlerCounter(requests, handler(cfg.Store)),
		ReadTimeout:  10 * time.Second, // these bound Shutdown too
		WriteTimeout: 10 * time.Second,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx)) // which makes Serve return
	}
}

func handler(store *Store) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{name}", func(w http.ResponseWriter, r *http.Request) {
		text, err := store.Get(r.PathValue("name"))
		if err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = w.Write(text)
	})
	mux.HandleFunc("PUT /{name}", func(w http.ResponseWriter, r *http.Request) {
		text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxNote))
		if err != nil {
			http.Error(w, "cannot read the note: "+err.Error(), http.StatusBadRequest)
		} else if err := store.Put(r.PathValue("name"), text); err != nil {
			refuse(w, err)
		}
	})
	return mux
}

func refuse(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "no such note", http.StatusNotFound)
	case errors.Is(err, errBadName):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
