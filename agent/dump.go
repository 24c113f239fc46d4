package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/graph"
)

// dump saves what the socket would have shown, since the socket is about to close. It
// replaces the previous dump, so a crash loop cannot fill the disk.
func (r *runner) dump(e *engine.Engine) {
	dir := filepath.Join(r.Dir, "crash")
	save := func(name string, write func(io.Writer) error) error {
		var b bytes.Buffer
		if err := write(&b); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), b.Bytes(), 0o600)
	}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = errors.Join(
			save("stacks.txt", func(w io.Writer) error { return pprof.Lookup("goroutine").WriteTo(w, 1) }),
			save("events.jsonl", func(w io.Writer) error { return writeEvents(w, e.History()) }),
			save("report.json", func(w io.Writer) error {
				return graph.Write(w, e.Inspect(context.Background()), graph.JSON, graph.Options{})
			}),
		)
	}
	if err != nil {
		r.log.printf(slog.LevelError, "cannot save the engine's report, events and stacks: %v", err)
		return
	}
	r.log.printf(slog.LevelInfo, "the engine's report, events and stacks are in %s", dir)
}

func writeEvents(w io.Writer, events []engine.Event) error {
	encoder := json.NewEncoder(w)
	for _, ev := range events {
		if err := encoder.Encode(ev); err != nil {
			return err
		}
	}
	return nil
}
