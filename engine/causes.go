package engine

import (
	"slices"
	"time"
)

const (
	// slowNote is the age at which a Note is listed with the root causes.
	slowNote = time.Second

	// hungNote is the age at which it is marked as hung.
	hungNote = 30 * time.Second
)

// RootCause is one reason for manifolds to be down or unhealthy.
type RootCause struct {
	Engine string `json:"engine"`
	Link

	// Affects names the other manifolds of the engine that are down because of it.
	Affects []string `json:"affects,omitempty"`

	// Hung says that the worker has been at the work of one [Note] for over 30s.
	Hung bool `json:"hung,omitempty"`

	// Resource is the shared resource that the manifold holds, or else waits for or cannot reach.
	// Others are the manifolds, in any engine, that wait for the same resource or cannot reach it.
	Resource string  `json:"resource,omitempty"`
	Holds    bool    `json:"holds,omitempty"`
	Others   []Place `json:"others,omitempty"`
}

// Place names a manifold in a tree of engines.
type Place struct {
	Engine   string `json:"engine"`
	Manifold string `json:"manifold"`
}

// RootCauses lists the root causes in the whole tree of engines, each once. It is empty when
// every manifold is finished, or started and healthy. A worker whose [Note] has lasted
// for over a second is listed too, since it may be hanging.
func (s Snapshot) RootCauses() []RootCause {
	if s.State == Stopped && !s.Time.IsZero() {
		return s.causesOfStop()
	}
	var own, nested []RootCause
	index := map[string]int{}
	for _, name := range s.Names() {
		m := s.Manifolds[name]
		inside := nestedCauses(m)
		nested = append(nested, inside...)
		if s.isHealthy(m) {
			continue
		}
		root := s.chain(name).Root()
		if host := s.Manifolds[root.Manifold]; host.State == Stopping && host.hostsLiveWorker() {
			continue // a nested worker is what holds it up
		}
		i, known := index[root.Manifold]
		if !known {
			i, index[root.Manifold] = len(own), len(own)
			own = append(own, s.rootCause(root))
		}
		if name != root.Manifold {
			own[i].Affects = append(own[i].Affects, name)
		}
	}
	return mergeCauses(append(own, nested...))
}

func nestedCauses(m Status) (causes []RootCause) {
	for _, child := range m.Engines {
		causes = append(causes, child.RootCauses()...)
	}
	return causes
}

func (s Status) hostsLiveWorker() bool {
	return slices.ContainsFunc(s.Engines, func(child Snapshot) bool { return len(child.alive()) > 0 })
}

// causesOfStop blames the manifolds that failed or are still running, and otherwise the shutdown itself.
func (s Snapshot) causesOfStop() (causes []RootCause) {
	for _, name := range s.Names() {
		if m := s.Manifolds[name]; m.State.alive() || (m.State == Failed && m.Ends[CauseFatal] > 0) {
			causes = append(causes, s.rootCause(s.Why(name).Root()))
		}
	}
	if len(causes) == 0 {
		causes = []RootCause{{Engine: s.Name, Link: Link{Text: "the engine has been shut down"}}}
	}
	return causes
}

func (s Snapshot) rootCause(root Link) RootCause {
	cause := RootCause{Engine: s.Name, Link: root, Resource: root.Status.Resource}
	for _, a := range root.Status.Activities {
		if a.Resource != "" {
			cause.Resource, cause.Holds = a.Resource, a.Holds
		} else if !a.Parked && s.Time.Sub(a.Since) > hungNote {
			cause.Hung = true
		}
	}
	return cause
}

// mergeCauses makes one cause of all that wait for one resource. It goes under the resource's holder if
// that is listed, and otherwise under a manifold with an error to show. Each engine merges its own tree
// first, so waiters find the nearest holder even if other trees have a resource of the same name.
func mergeCauses(causes []RootCause) []RootCause {
	rank := func(c RootCause) int {
		switch {
		case c.Holds:
			return 2
		case c.Status.Error != "":
			return 1
		}
		return 0
	}
	lead := map[string]int{}
	for i, c := range causes {
		if best, known := lead[c.Resource]; c.Resource != "" && (!known || rank(c) > rank(causes[best])) {
			lead[c.Resource] = i
		}
	}
	joins := func(i int) bool { return causes[i].Resource != "" && !causes[i].Holds && lead[causes[i].Resource] != i }
	for i, c := range causes {
		if joins(i) {
			others := &causes[lead[c.Resource]].Others
			*others = append(append(*others, Place{c.Engine, c.Manifold}), c.Others...)
		}
	}
	var merged []RootCause
	for i, c := range causes {
		if !joins(i) {
			merged = append(merged, c)
		}
	}
	return merged
}

func (s Snapshot) isHealthy(m Status) bool {
	slow := func(a Activity) bool { return !a.Parked && s.Time.Sub(a.Since) > slowNote }
	if m.State == Started {
		return m.Degraded == "" && !m.Stuck && !slices.ContainsFunc(m.Activities, slow)
	}
	return m.State == Finished
}
