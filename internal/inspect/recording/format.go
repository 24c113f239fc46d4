// Package recording is the flight recorder: it keeps what an engine did on disk, and gives
// back the engine's state at any moment since.
//
// A recording is a directory of numbered segments. A segment is lines of JSON: a header, a frame
// with the whole state, and then frames with what has changed. So each segment can be read
// alone, the oldest can be deleted, and a torn last line costs only one frame.
package recording

import (
	"io/fs"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// Dir is the name of the recording in an agent's directory.
const Dir = "recording"

// format is the version of the segments that this build writes.
const format = 1

// header is the first line of a segment.
type header struct {
	Format  int       `json:"format"`
	Root    string    `json:"root"`    // the name of the outermost engine
	Started time.Time `json:"started"` // when this run of the agent began
}

// frame is the events of a short time, and the state after them.
type frame struct {
	Time    time.Time      `json:"time"`
	Events  []engine.Event `json:"events,omitempty"`
	Engines []engineChange `json:"engines,omitempty"`

	// Activities are of engines in which nothing else has changed.
	Activities []engine.ManifoldActivities `json:"activities,omitempty"`
}

// engineChange is an engine with only the manifolds that have changed. The engines nested in
// a manifold are given by name alone.
type engineChange struct {
	Name      string            `json:"name"`
	State     engine.State      `json:"state"`
	Error     string            `json:"error,omitempty"`
	New       bool              `json:"new,omitempty"` // it replaces any earlier engine of its name
	Manifolds map[string]status `json:"manifolds,omitempty"`
	Removed   []string          `json:"removed,omitempty"`
}

// segments returns the names of the segments at the top of fsys, oldest first.
func segments(fsys fs.FS) []string {
	names, _ := fs.Glob(fsys, "[0-9]*.jsonl") // it fails only for a bad pattern
	return names
}
