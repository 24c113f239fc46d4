package main

import (
	"fmt"
	"io"
	"net/http"

	"github.com/plenum-agents/plenum/engine"
)

const maxItem = 1 << 10

// newAPI returns the service's routes. They read the settings at each request, so a new
// greeting or tenant needs no restart.
func newAPI(settings *engine.Live[Settings], orders *Orders) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, settings.Get().Greeting)
	})
	mux.HandleFunc("POST /{tenant}/orders", func(w http.ResponseWriter, r *http.Request) {
		tenant := r.PathValue("tenant")
		if _, known := settings.Get().Tenants[tenant]; !known {
			http.Error(w, "no such tenant", http.StatusNotFound)
			return
		}
		item, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxItem))
		if err != nil {
			http.Error(w, "cannot read the order: "+err.Error(), http.StatusBadRequest)
			return
		}
		if err := orders.Add(r.Context(), tenant, string(item)); err != nil {
			engine.Logger(r.Context()).Error("cannot store an order", "error", err)
			http.Error(w, "cannot store the order", http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	})
	return mux
}
