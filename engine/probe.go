package engine

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"
)

// Ready returns nil if every manifold in the tree is started, finished, gated on
// purpose or optional. Otherwise the error explains the first manifold that is none of these.
func (s Snapshot) Ready() error {
	if s.State != Started {
		return fmt.Errorf("the engine is %s", s.State)
	}
	for engine, name := range s.notReady() {
		return errors.New(engine.Name + ": " + engine.Why(name).String())
	}
	return nil
}

// notReady yields the manifolds that keep the tree from being ready, each with its engine.
func (s Snapshot) notReady() iter.Seq2[Snapshot, string] {
	return func(yield func(Snapshot, string) bool) {
		for _, name := range s.Names() {
			m := s.Manifolds[name]
			if m.Policy.Optional {
				continue
			}
			if m.State != Started && m.State != Finished && !m.Gated && !yield(s, name) {
				return
			}
			for _, child := range m.Engines {
				for engine, name := range child.notReady() {
					if !yield(engine, name) {
						return
					}
				}
			}
		}
	}
}

// Healthy returns nil unless the engine has stopped, or a worker in the tree has missed its
// heartbeat. It is the test for whether the program should be restarted from outside.
func (s Snapshot) Healthy() error {
	if s.State == Stopped {
		return errors.New("the engine has stopped")
	}
	for engine := range s.Tree() {
		for _, name := range engine.Names() {
			if engine.Manifolds[name].Unresponsive {
				return fmt.Errorf("%s: %s has missed its heartbeat", engine.Name, name)
			}
		}
	}
	return nil
}

// RootCause is one reason for manifolds to be down or unhealthy.
type RootCause struct {
	Engine string `json:"engine"`
	Link

	// Affects names the other manifolds that are down because of it.
	Affects []string `json:"affects,omitempty"`
}

// RootCauses lists the root causes in the whole tree of engines. It is empty when
// every manifold is finished, or started and healthy. A worker whose [Note] has lasted
// for over a second is listed too, since it may be hanging.
func (s Snapshot) RootCauses() (causes []RootCause) {
	for engine := range s.Tree() {
		index := map[string]int{}
		for _, name := range engine.Names() {
			if engine.isHealthy(engine.Manifolds[name]) {
				continue
			}
			root := engine.Why(name).Root()
			i, known := index[root.Manifold]
			if !known {
				i, index[root.Manifold] = len(causes), len(causes)
				causes = append(causes, RootCause{Engine: engine.Name, Link: root})
			}
			if name != root.Manifold {
				causes[i].Affects = append(causes[i].Affects, name)
			}
		}
	}
	return causes
}

func (s Snapshot) isHealthy(m Status) bool {
	slow := func(a Activity) bool { return !a.Parked && s.Time.Sub(a.Since) > time.Second }
	if m.State == Started {
		return m.Degraded == "" && !m.Stuck && !slices.ContainsFunc(m.Activities, slow)
	}
	return m.State == Finished
}
