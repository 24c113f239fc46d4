// Package bugreport reads what an agent has left in its directory, and packs it into one file.
//
// A bug report is a zip file that is laid out like the agent's directory, so the same code reads both.
// One that was taken from a running agent also has its snapshot, events, stacks and metrics.
package bugreport

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/graph"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
)

// The files of a bug report. The first four are also the files of a crash dump.
const (
	AboutFile    = "about.txt"
	SnapshotFile = "report.json"
	EventsFile   = "events.jsonl"
	StacksFile   = "stacks.txt"
	MetricsFile  = "metrics.txt"
	LogFile      = "agent.log"
	CrashDir     = "crash"

	// PanicFile is where the runtime writes if the process panics. It is empty until then.
	PanicFile = CrashDir + "/panic.txt"
)

const (
	format     = 1
	formatText = "Plenum bug report, format %d"
	logTail    = 1 << 20
)

// Describe returns the files that hold an engine's state.
func Describe(snap engine.Snapshot, events []engine.Event, stacks string) map[string][]byte {
	var report, lines bytes.Buffer
	_ = graph.Write(&report, snap, graph.JSON, graph.Options{}) // it replaces what JSON cannot hold
	for _, ev := range events {
		_ = json.NewEncoder(&lines).Encode(ev) // an event has nothing that JSON cannot hold
	}
	return map[string][]byte{SnapshotFile: report.Bytes(), EventsFile: lines.Bytes(), StacksFile: []byte(stacks)}
}

// Write packs an agent's recording, crash dumps and the end of its log, together with the given
// files. It takes nothing else from agentDir, which has credentials. agentDir may be nil.
func Write(w io.Writer, agentDir fs.FS, live map[string][]byte) error {
	return pack(w, func(add addFunc) error {
		for _, name := range slices.Sorted(maps.Keys(live)) {
			if err := add(name, live[name]); err != nil {
				return err
			}
		}
		if agentDir == nil {
			return nil
		}
		if log, err := fs.ReadFile(agentDir, LogFile); err == nil {
			if err := add(LogFile, log[max(0, len(log)-logTail):]); err != nil {
				return err
			}
		}
		return errors.Join(addTree(add, agentDir, recording.Dir), addTree(add, agentDir, CrashDir))
	})
}

// WriteRecording is Write for the recording alone.
func WriteRecording(w io.Writer, agentDir fs.FS) error {
	return pack(w, func(add addFunc) error { return addTree(add, agentDir, recording.Dir) })
}

type addFunc func(name string, data []byte) error

func pack(w io.Writer, fill func(addFunc) error) error {
	archive := zip.NewWriter(w)
	err := archive.SetComment(fmt.Sprintf(formatText, format))
	if err == nil {
		err = fill(func(name string, data []byte) error {
			file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
			if err == nil {
				_, err = file.Write(data)
			}
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("cannot write the bug report: %w", err)
	}
	return archive.Close()
}

// addTree adds the files under root. It skips those that a running agent removes meanwhile.
func addTree(add addFunc, fsys fs.FS, root string) error {
	return fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			if data, err = fs.ReadFile(fsys, name); len(data) > 0 {
				return add(name, data)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}
