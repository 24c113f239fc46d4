package introspect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/graph"
	"github.com/plenum-agents/plenum/internal/inspect/explain"
	"github.com/plenum-agents/plenum/internal/inspect/stacks"
)

// query is a request whose engine has been found, and whose manifold, if any, exists.
type query struct {
	*http.Request
	engine   *engine.Engine
	manifold string
}

// debugHandler serves the unix socket. An endpoint returns an error only before it has written.
func debugHandler(root *engine.Engine, files reporter) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, endpoint func(http.ResponseWriter, query) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			if q, err := resolve(root, r); err != nil {
				http.Error(w, err.Error(), http.StatusNotFound)
			} else if err := endpoint(w, q); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
		})
	}
	handle("GET /report", serveReport)
	handle("GET /graph", serveGraph)
	handle("GET /why", serveWhy)
	handle("GET /history", serveHistory)
	handle("GET /events", serveEvents)
	handle("GET /stacks", serveStacks)
	handle("GET /recording", files.serveRecording)
	handle("GET /bug-report", files.serveBugReport)
	handle("POST /bounce", serveBounce)
	handle("GET /debug/pprof/{name...}", serveProfile)
	return mux
}

func resolve(root *engine.Engine, r *http.Request) (query, error) {
	name := cmp.Or(r.FormValue("engine"), root.Name())
	q := query{Request: r, engine: root.Find(name), manifold: r.FormValue("manifold")}
	if q.engine == nil {
		var known []string
		for snap := range root.Snapshot().Tree() {
			known = append(known, snap.Name)
		}
		return q, fmt.Errorf("no engine %q is running; the agent has: %s", name, strings.Join(known, ", "))
	}
	if q.manifold == "" {
		return q, nil
	}
	return q, explain.CheckManifold(q.engine.Snapshot(), q.manifold)
}

func serveReport(w http.ResponseWriter, q query) error {
	w.Header().Set("Content-Type", "application/json")
	_ = graph.Write(w, q.engine.Inspect(q.Context()), graph.JSON, graph.Options{}) // fails only if the client has gone
	return nil
}

func serveGraph(w http.ResponseWriter, q query) error {
	reduced := !slices.Contains([]string{"", "0", "false"}, q.FormValue("reduced"))
	return graph.Write(w, q.engine.Snapshot(), graph.Format(q.FormValue("format")), graph.Options{Reduced: reduced})
}

func serveWhy(w http.ResponseWriter, q query) error {
	snap := q.engine.Snapshot()
	if q.manifold == "" {
		_, _ = io.WriteString(w, explain.RootCauses(snap.RootCauses()))
	} else {
		_, _ = io.WriteString(w, explain.Chain(snap.Why(q.manifold)))
	}
	return nil
}

func serveHistory(w http.ResponseWriter, q query) error {
	stream(w, slices.Values(q.engine.History()))
	return nil
}

func serveEvents(w http.ResponseWriter, q query) error {
	stream(w, q.engine.Events(q.Context()))
	return nil
}

func stream(w http.ResponseWriter, events iter.Seq[engine.Event]) {
	w.Header().Set("Content-Type", "application/jsonl")
	encoder, response := json.NewEncoder(w), http.NewResponseController(w)
	_ = response.Flush()
	for ev := range events {
		if encoder.Encode(ev) != nil || response.Flush() != nil {
			return
		}
	}
}

func serveStacks(w http.ResponseWriter, q query) error {
	text := stacks.All()
	if q.manifold != "" {
		text = stacks.Of(text, q.engine.Snapshot(), q.manifold)
	}
	_, _ = io.WriteString(w, text)
	return nil
}

func serveBounce(_ http.ResponseWriter, q query) error { return q.engine.Bounce(q.manifold) }
