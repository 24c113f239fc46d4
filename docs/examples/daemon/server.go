package main

import (
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const maxNote = 1 << 20

func newRequestCounter(registerer prometheus.Registerer) *prometheus.CounterVec {
	opts := prometheus.CounterOpts{Name: "notes_requests_total", Help: "Requests served."}
	return promauto.With(registerer).NewCounterVec(opts, []string{"code"})
}

// newHandler answers GET and PUT of /NAME.
func newHandler(store *Store, requests *prometheus.CounterVec) http.Handler {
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
	return promhttp.InstrumentHandlerCounter(requests, mux)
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
