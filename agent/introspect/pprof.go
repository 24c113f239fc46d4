package introspect

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"strings"
	"time"
)

// serveProfile stands in for net/http/pprof. Importing that would also put profiles
// on http.DefaultServeMux, which the embedding program may serve to the world.
func serveProfile(w http.ResponseWriter, q query) error {
	w.Header().Del("Content-Type") // text or binary, by the profile and its debug level
	name := q.PathValue("name")
	switch name {
	case "profile":
		return record(w, q, "30", pprof.StartCPUProfile, pprof.StopCPUProfile)
	case "trace":
		return record(w, q, "1", trace.Start, trace.Stop)
	}
	profile := pprof.Lookup(name)
	if profile == nil {
		known := []string{"profile", "trace"}
		for _, p := range pprof.Profiles() {
			known = append(known, p.Name())
		}
		return fmt.Errorf("no profile %q; there are: %s", name, strings.Join(known, ", "))
	}
	debug, err := strconv.Atoi(cmp.Or(q.FormValue("debug"), "0"))
	if err != nil {
		return fmt.Errorf("debug is %q, and must be a number", q.FormValue("debug"))
	}
	if name == "heap" && q.FormValue("gc") == "1" {
		runtime.GC() // else the profile is as of the last collection, which may be minutes old
	}
	_ = profile.WriteTo(w, debug) // fails only if the client has gone
	return nil
}

// record serves a profile that is gathered over time.
func record(w io.Writer, q query, defaultSeconds string, start func(io.Writer) error, stop func()) error {
	duration, err := time.ParseDuration(cmp.Or(q.FormValue("seconds"), defaultSeconds) + "s")
	if err != nil || duration <= 0 {
		return fmt.Errorf("seconds is %q, and must be a positive number", q.FormValue("seconds"))
	}
	if err := start(w); err != nil {
		return fmt.Errorf("cannot start recording: %w", err)
	}
	defer stop()
	select {
	case <-time.After(duration):
	case <-q.Context().Done():
	}
	return nil
}
