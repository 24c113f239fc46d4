package meterstatus

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/files"
)

const recordFormat = 1

// record is the worker's state on disk. It is all that the worker knows while it is isolated.
type record struct {
	Format int             `json:"format"`
	Status api.MeterStatus `json:"status"` // the status that the charm last saw

	// Serving says that the charm has started, and the unit is not being removed.
	Serving      bool      `json:"serving,omitempty"`
	Migrating    bool      `json:"migrating,omitempty"`
	Disconnected time.Time `json:"disconnected,omitzero"`
}

func (w *worker) recordPath() string { return filepath.Join(w.Agent.Dir(), "meter-status.json") }

func (w *worker) load(ctx context.Context) error {
	saved, found, err := files.ReadScratch[record](w.recordPath(), engine.Logger(ctx))
	switch {
	case err != nil:
		return err
	case !found:
		saved = record{Format: recordFormat, Status: api.MeterStatus{Code: api.MeterNotSet}}
	case saved.Format > recordFormat:
		return fmt.Errorf("%s has format %d, and this build reads up to %d: run a newer plenumd",
			w.recordPath(), saved.Format, recordFormat)
	}
	w.setRecord(saved)
	return nil
}

// save edits the record and writes it, if it has changed. During a migration the write is synced to disk, so that
// the Migrating flag survives a power cut.
func (w *worker) save(edit func(*record)) error {
	next := w.record
	edit(&next)
	if next == w.record {
		return nil
	}
	write := files.WriteScratch[record]
	if next.Migrating {
		write = files.WriteJSON[record]
	}
	if err := write(w.recordPath(), next); err != nil {
		return fmt.Errorf("cannot save the meter status: %w", err)
	}
	w.setRecord(next)
	return nil
}

func (w *worker) setRecord(r record) {
	w.record = r
	w.statusGauge.Reset()
	w.statusGauge.WithLabelValues(string(r.Status.Code)).Set(1)
}

// recordInputs updates r from the migration flag and the state of the connection.
func (w *worker) recordInputs(r *record) {
	if w.MigrationInactive != nil {
		r.Migrating = !w.MigrationInactive.Check()
	}
	switch now := time.Now().UTC(); {
	case w.API != nil, !r.Serving:
		r.Disconnected = time.Time{}
	case r.Disconnected.After(now): // the clock has been set back
		r.Disconnected = now
	}
}
