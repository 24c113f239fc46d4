package introspect

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/plenum-agents/plenum/engine"
)

// checkRoutes makes sure that addMonitorRoutes will neither panic nor hide a route of the program's.
func checkRoutes(mux *http.ServeMux) error {
	for _, path := range []string{"/metrics", "/healthz", "/readyz"} {
		_, pattern := mux.Handler(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: path}})
		if strings.HasSuffix(pattern, path) {
			return fmt.Errorf("cannot serve %s: the mux already has the route %q", path, pattern)
		}
	}
	return nil
}

// addMonitorRoutes adds what is served over TCP. Anyone who can connect may read it, so it
// gives no worker's error, which could hold a secret.
func addMonitorRoutes(mux *http.ServeMux, e *engine.Engine, metrics, compact prometheus.Gatherer) {
	// One worker's bad collector must not hide the metrics of the rest.
	opts := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}
	handlers := map[bool]http.Handler{
		false: promhttp.HandlerFor(metrics, opts), true: promhttp.HandlerFor(compact, opts),
	}
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		isCompact, err := strconv.ParseBool(cmp.Or(r.FormValue("compact"), "false"))
		if err != nil {
			http.Error(w, "compact must be true or false", http.StatusBadRequest)
			return
		}
		handlers[isCompact].ServeHTTP(w, r)
	})
	mux.Handle("GET /healthz", probe(e.Healthy))
	mux.Handle("GET /readyz", probe(func() error {
		if e.Snapshot().Ready() != nil {
			return errors.New("not ready")
		}
		return nil
	}))
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
