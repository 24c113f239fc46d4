package introspect

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/plenum-agents/plenum/engine"
)

// monitorHandler serves the TCP listener. Anyone who can connect may read it, so it
// gives no worker's error, which could hold a secret.
func monitorHandler(e *engine.Engine, metrics prometheus.Gatherer) http.Handler {
	mux := http.NewServeMux()
	// One worker's bad collector must not hide the metrics of the rest.
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.Handle("GET /healthz", probe("the engine has stopped", func() bool { return e.Snapshot().State != engine.Stopped }))
	mux.Handle("GET /readyz", probe("not ready", func() bool { return e.Snapshot().Ready() == nil }))
	return mux
}

func probe(failure string, ok func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if ok() {
			fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, failure, http.StatusServiceUnavailable)
		}
	}
}
