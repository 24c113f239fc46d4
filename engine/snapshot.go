package engine

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"
)

// Snapshot is the state of an engine at one moment. As JSON it is a superset of
// the engine's Report.
type Snapshot struct {
	Name  string    `json:"name"`
	State State     `json:"state"`
	Time  time.Time `json:"time,omitzero"` // zero for a graph that is only declared
	Error string    `json:"error,omitempty"`

	Manifolds map[string]Status `json:"manifolds"`
}

// Status is the state of one manifold.
type Status struct {
	// What the manifold declares.
	Inputs  []string       `json:"inputs"`
	Uses    map[string]Use `json:"uses,omitempty"` // of the inputs that are not UseNeed
	Type    string         `json:"type,omitempty"` // of the value that it offers
	Restart *Restart       `json:"restart,omitempty"`
	Policy  Policy         `json:"policy,omitzero"`

	// The current state. In JSON, "state" is the coarser state of the stock engine.
	State      State      `json:"status"`
	Since      time.Time  `json:"since,omitzero"`
	DownSince  time.Time  `json:"down-since,omitzero"`  // zero while it is started or finished
	Cause      Cause      `json:"cause,omitempty"`      // why it is stopping, or why its last run ended
	BlockedBy  string     `json:"blocked-by,omitempty"` // what it is held by, missing, or parked at
	WaitsFor   string     `json:"waits-for,omitempty"`  // the dependent that must stop first
	Gated      bool       `json:"gated,omitempty"`      // it waits on purpose, or needs something that does
	Stuck      bool       `json:"stuck,omitempty"`
	Degraded   string     `json:"degraded,omitempty"`
	Activities []Activity `json:"activities,omitempty"`
	Flag       *bool      `json:"flag,omitempty"`      // its value, if it is a running Flag
	Occupants  []string   `json:"occupants,omitempty"` // the workers housed in it, if it is a fortress

	// Unresponsive says that the worker has missed its heartbeat. It is then Stuck too.
	Unresponsive bool `json:"unresponsive,omitempty"`

	// What went wrong. Error is why it is not running now; LastError outlasts a recovery.
	Err          error     `json:"-"`
	Error        string    `json:"error,omitempty"`
	LastError    string    `json:"last-error,omitempty"`
	LastErrorAt  time.Time `json:"last-error-at,omitzero"`
	Failures     int       `json:"failures,omitempty"` // in a row
	FailingSince time.Time `json:"failing-since,omitzero"`
	NextAttempt  time.Time `json:"next-attempt,omitzero"`

	// Resource is what Error or Degraded blames; see [Unavailable].
	Resource string `json:"resource,omitempty"`

	// Trigger is what set off the restart that is in progress, or else the last one. RecentRestarts
	// counts the restarts since RestartsSince, each of which came within ten minutes of the one before.
	Trigger        *Trigger  `json:"trigger,omitempty"`
	RecentRestarts int       `json:"recent-restarts,omitempty"`
	RestartsSince  time.Time `json:"restarts-since,omitzero"`

	// Totals since it was installed.
	StartCount int           `json:"start-count"`
	StartedAt  time.Time     `json:"started-at,omitzero"`
	StartTime  time.Duration `json:"start-time,omitempty"` // spent in the StartCount starts
	KillCount  int           `json:"kill-count,omitempty"`
	StopTime   time.Duration `json:"stop-time,omitempty"` // spent stopping, over the KillCount kills
	Ends       map[Cause]int `json:"ends,omitempty"`

	// Report is the worker's own, and Silent says that it did not come in time.
	// Only [Engine.Inspect] fills them in.
	Report map[string]any `json:"report,omitempty"`
	Silent bool           `json:"silent,omitempty"`

	// Engines are those nested in this manifold's worker, in order of name.
	Engines []Snapshot `json:"engines,omitempty"`
}

// Activity is something that a worker says it is doing; see [Note] and [Park].
type Activity struct {
	Text   string    `json:"text"`
	Since  time.Time `json:"since"`
	Parked bool      `json:"parked,omitempty"` // it waits on purpose

	// Resource is what it waits for, or with Holds what it keeps from others; see [NoteWait] and [NoteHold].
	Resource string `json:"resource,omitempty"`
	Holds    bool   `json:"holds,omitempty"`
}

// Use returns what the manifold does with one of its inputs.
func (s Status) Use(input string) Use { return cmp.Or(s.Uses[input], UseNeed) }

// MarshalJSON adds the keys of the stock report that Status holds in another form.
func (s Status) MarshalJSON() ([]byte, error) {
	type fields Status
	return json.Marshal(struct {
		State   string `json:"state"`
		Started string `json:"started,omitempty"`
		fields
	}{s.State.stock(), s.stockStarted(), fields(s)})
}

func (s Status) stockStarted() string {
	if s.StartedAt.IsZero() || (s.State != Started && s.State != Stopping) {
		return ""
	}
	return s.StartedAt.UTC().Format(time.DateTime)
}

// Names returns the names of the manifolds, sorted.
func (s Snapshot) Names() []string { return slices.Sorted(maps.Keys(s.Manifolds)) }

// Tree yields s and then every engine nested in it, at any depth.
func (s Snapshot) Tree() iter.Seq[Snapshot] {
	return func(yield func(Snapshot) bool) { s.walk(yield) }
}

func (s Snapshot) walk(yield func(Snapshot) bool) bool {
	if !yield(s) {
		return false
	}
	for _, name := range s.Names() {
		for _, child := range s.Manifolds[name].Engines {
			if !child.walk(yield) {
				return false
			}
		}
	}
	return true
}

// alive names the manifolds that have code running, nested ones included.
func (s Snapshot) alive() (names []string) {
	for engine := range s.Tree() {
		for _, name := range engine.Names() {
			switch {
			case !engine.Manifolds[name].State.alive():
			case engine.Name == s.Name:
				names = append(names, name)
			default:
				names = append(names, engine.Name+":"+name)
			}
		}
	}
	return names
}
