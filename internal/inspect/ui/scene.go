package ui

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
)

// presence says how an agent's state is known, or why it is not.
type presence string

const (
	live       presence = "live"       // it has just answered
	recorded   presence = "recorded"   // its files have the state
	uncertain  presence = "uncertain"  // its files have the state, but it may have been dead by then
	unrecorded presence = "unrecorded" // its files have nothing of the time
	away       presence = "away"       // it does not answer; the state is the last one known
	gone       presence = "gone"       // it has been removed
	loading    presence = "loading"    // it has yet to be asked, or its files to be read
)

// agentState is an agent at one time.
type agentState struct {
	Name     string
	Presence presence
	Note     string          // explains a presence other than live and recorded
	Root     engine.Snapshot // zero if nothing is known, or the engine to show is not running

	events      history   // including those after the time
	first, last time.Time // of its recording
	recordErr   error     // why it has no recording
}

// Current reports whether Root is known to be the agent's state at the scene's time.
func (a agentState) Current() bool { return a.Presence == live || a.Presence == recorded }

// scene is every agent at one time.
type scene struct {
	Agents  []agentState
	ListErr error
	Now     time.Time // zero if there are only files
}

func (s scene) has(p presence) bool {
	return slices.ContainsFunc(s.Agents, func(a agentState) bool { return a.Presence == p })
}

// scene returns what is known of time at, or of the present if that is zero. It never waits for an agent.
func (m *monitor) scene(at time.Time) scene {
	watchers, listErr := m.all()
	s := scene{ListErr: listErr}
	for _, w := range watchers {
		s.Agents = append(s.Agents, w.state(at))
		if w.Socket != nil {
			s.Now = time.Now()
		}
	}
	return s
}

func (w *watcher) state(at time.Time) agentState {
	w.mu.Lock()
	a := agentState{Name: w.Name, events: maps.Clone(w.events), recordErr: w.read.err}
	a.Presence, a.Note, a.Root = w.present()
	read := w.read
	w.mu.Unlock()

	if read.record != nil {
		a.first, a.last = read.record.Span()
	}
	// A reading is slow, so it is repeated only for a time that the last one may lack.
	growing := w.Socket != nil && a.Presence != gone
	outdated := growing && at.After(read.began.Add(-burstWindow)) && time.Since(read.began) > refreshEvery
	if read.began.IsZero() || outdated {
		signal(w.reread)
	}
	switch {
	case at.IsZero():
	case growing && (read.began.IsZero() || at.After(read.began) && at.Before(time.Now())):
		a.Presence, a.Note, a.Root = loading, "its recording is being read", engine.Snapshot{}
	case read.record == nil:
		a.Presence, a.Note, a.Root = unrecorded, fmt.Sprint(read.err), engine.Snapshot{}
	default:
		a.rewind(read.record, at)
		a.Root = find(a.Root, w.scope)
	}
	return a
}

// present returns the latest that is known. The caller holds w.mu.
func (w *watcher) present() (p presence, note string, root engine.Snapshot) {
	root, caveat := w.latest, ""
	if w.heardAt.IsZero() {
		root, caveat = find(w.read.last, w.scope), w.read.caveat
	}
	switch {
	case w.removed:
		return gone, "it has been removed", engine.Snapshot{}
	case w.Socket == nil && caveat != "":
		return uncertain, caveat, root
	case w.Socket == nil:
		return recorded, "", root
	case !w.asked, w.heardAt.IsZero() && w.read.began.IsZero():
		return loading, "it is being asked for its state", root
	case w.away != nil && caveat != "":
		return away, w.away.Error() + "; " + caveat, root
	case w.away != nil:
		return away, w.away.Error(), root
	}
	return live, "", root
}

// rewind takes an agent from its present state to its recorded state at an earlier time.
func (a *agentState) rewind(record *recording.Recording, at time.Time) {
	moment, err := record.At(at)
	a.Root = moment.Root
	switch {
	case err != nil:
		a.Presence, a.Note = unrecorded, err.Error()
	case !moment.Restarted.IsZero() && at.After(moment.LastSeen):
		a.Presence, a.Note = uncertain, fmt.Sprintf("it was killed or crashed at some time between %s and %s",
			date(moment.LastSeen), date(moment.Restarted))
	case !moment.LastSeen.IsZero() && at.After(moment.LastSeen) && a.Presence != live && a.Presence != loading:
		a.Presence, a.Note = uncertain, "it recorded nothing after "+date(moment.LastSeen)
	default:
		a.Presence, a.Note = recorded, ""
	}
}
