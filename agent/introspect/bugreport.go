package introspect

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/bugreport"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
	"github.com/plenum-agents/plenum/internal/inspect/stacks"
)

// reporter serves the zip files, which are always of the whole agent.
type reporter struct {
	root    *engine.Engine
	dir     string // empty if the agent has none
	metrics prometheus.Gatherer
}

func (r reporter) serveRecording(w http.ResponseWriter, _ query) error {
	if r.dir == "" {
		return recording.ErrEmpty
	}
	var archive bytes.Buffer
	return sendZip(w, &archive, bugreport.WriteRecording(&archive, os.DirFS(r.dir)))
}

func (r reporter) serveBugReport(w http.ResponseWriter, q query) error {
	live := bugreport.Describe(r.root.Inspect(q.Context()), r.root.History(), stacks.All())
	live[bugreport.AboutFile] = fmt.Appendf(nil, "%s\n%s, built with %s for %s/%s\n",
		time.Now().Format(time.RFC3339), r.root.Name(), runtime.Version(), runtime.GOOS, runtime.GOARCH)

	var text, archive bytes.Buffer
	families, err := r.metrics.Gather()
	if err != nil {
		fmt.Fprintf(&text, "# Some metrics are missing: %q\n", err)
	}
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(&text, family) // Gather has checked it
	}
	live[bugreport.MetricsFile] = text.Bytes()

	var dir fs.FS
	if r.dir != "" {
		dir = os.DirFS(r.dir)
	}
	return sendZip(w, &archive, bugreport.Write(&archive, dir, live))
}

func sendZip(w http.ResponseWriter, archive *bytes.Buffer, err error) error {
	if err == nil {
		w.Header().Set("Content-Type", "application/zip")
		_, _ = archive.WriteTo(w) // it fails only if the client has gone
	}
	return err
}
