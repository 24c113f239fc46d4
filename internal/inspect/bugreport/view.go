package bugreport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
	"github.com/plenum-agents/plenum/internal/inspect/stacks"
)

// View is an agent as it was at one time. It answers like the client of a running agent's socket.
type View struct {
	// Caveat says what a reader should know about the view, such as that the agent may have been dead by then.
	Caveat string

	files  fs.FS
	root   engine.Snapshot
	events []engine.Event
}

// At returns the view of an agent's files at time t. For the zero time it returns the latest that they have.
func At(files fs.FS, t time.Time) (*View, error) {
	v := &View{files: files}
	record, err := recording.Read(files)
	if saved, savedErr := fs.ReadFile(files, SnapshotFile); savedErr == nil && t.IsZero() {
		if record != nil {
			v.events = record.Events()
		}
		return v, v.load(saved)
	}
	if err != nil {
		return nil, err
	}

	if t.IsZero() {
		_, t = record.Span()
	}
	moment, err := record.At(t)
	if err != nil {
		return nil, err
	}
	v.root = moment.Root
	v.events = slices.DeleteFunc(record.Events(), func(ev engine.Event) bool { return ev.Time.After(t) })
	switch seen := moment.LastSeen.Local().Format(time.DateTime); {
	case !moment.Restarted.IsZero():
		v.Caveat = fmt.Sprintf("the agent was killed or crashed at some time between %s and %s",
			seen, moment.Restarted.Local().Format(time.DateTime))
	case !moment.LastSeen.IsZero() && v.panicText() != "":
		reason, _, _ := strings.Cut(v.panicText(), "\n")
		v.Caveat = fmt.Sprintf("the agent crashed after %s (see %s): %s", seen, PanicFile, reason)
	}
	return v, nil
}

// LastRecorded returns the last state and events in an agent's recording, or nothing if it cannot be read.
func LastRecorded(files fs.FS) (engine.Snapshot, []engine.Event) {
	const most = 1024
	v, err := At(files, time.Time{})
	if err != nil {
		return engine.Snapshot{}, nil
	}
	return v.root, v.events[max(0, len(v.events)-most):]
}

// load takes the snapshot that was saved from a running agent, and its events if there is no recording.
func (v *View) load(snapshot []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(snapshot))
	decoder.UseNumber() // a report's large integers would not survive as floats
	if err := decoder.Decode(&v.root); err != nil {
		return fmt.Errorf("cannot read %s: %w", SnapshotFile, err)
	}
	if v.events != nil {
		return nil
	}
	lines, _ := fs.ReadFile(v.files, EventsFile) // without it there are no events
	for line := range bytes.Lines(lines) {
		var ev engine.Event
		if err := json.Unmarshal(line, &ev); err != nil {
			return fmt.Errorf("cannot read %s: %w", EventsFile, err)
		}
		v.events = append(v.events, ev)
	}
	return nil
}

func (v *View) panicText() string {
	text, _ := fs.ReadFile(v.files, PanicFile) // without it there was no panic
	return string(text)
}

// Time returns the time of the view.
func (v *View) Time() time.Time { return v.root.Time }

// Snapshot returns the named engine, or the root for "".
func (v *View) Snapshot(_ context.Context, name string) (engine.Snapshot, error) {
	var known []string
	for snap := range v.root.Tree() {
		if name == "" || snap.Name == name {
			return snap, nil
		}
		known = append(known, snap.Name)
	}
	return engine.Snapshot{}, fmt.Errorf("no engine %q was running at %s; the agent had: %s",
		name, v.Time().Local().Format(time.DateTime), strings.Join(known, ", "))
}

// History returns all the events up to the view's time, of the named engine and those nested in it.
// The engine need not be running any more.
func (v *View) History(ctx context.Context, name string) ([]engine.Event, error) {
	if name == "" || name == v.root.Name {
		return v.events, nil
	}
	snap, err := v.Snapshot(ctx, name)
	inside := map[string]bool{name: true}
	for nested := range snap.Tree() {
		inside[nested.Name] = true
	}
	events := slices.DeleteFunc(slices.Clone(v.events), func(ev engine.Event) bool {
		return !inside[ev.Engine] && !strings.HasPrefix(ev.Engine, name+"/")
	})
	if len(events) == 0 {
		return nil, err
	}
	return events, nil
}

// Events yields the History.
func (v *View) Events(ctx context.Context, name string) iter.Seq2[engine.Event, error] {
	return func(yield func(engine.Event, error) bool) {
		events, err := v.History(ctx, name)
		if err != nil {
			yield(engine.Event{}, err)
		}
		for _, ev := range events {
			if !yield(ev, nil) {
				return
			}
		}
	}
}

// Stacks returns the saved goroutines of a manifold, or all of them if manifold is "".
func (v *View) Stacks(ctx context.Context, engineName, manifold string) (string, error) {
	all, err := fs.ReadFile(v.files, StacksFile)
	switch {
	case err != nil && v.panicText() != "" && manifold == "":
		return v.panicText(), nil
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("stacks are not recorded; those of the last crash, if any, are in %s",
			path.Join(CrashDir, StacksFile))
	case err != nil || manifold == "":
		return string(all), err
	}
	snap, err := v.Snapshot(ctx, engineName)
	if err != nil {
		return "", err
	}
	return stacks.Of(string(all), snap, manifold), nil
}

// Bounce refuses, since the past cannot be changed.
func (v *View) Bounce(context.Context, string, string) error {
	return errors.New("cannot bounce a manifold in a recording")
}
