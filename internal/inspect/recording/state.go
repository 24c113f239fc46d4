package recording

import (
	"maps"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// state is a tree of engines, by name. Each names its nested engines, and does not hold them.
type state map[string]engine.Snapshot

// update takes in an engine's new snapshot, and returns the difference if there is one.
func (s state) update(snap engine.Snapshot) (change engineChange, changed bool) {
	old, known := s[snap.Name]
	s[snap.Name] = snap
	change = newChange(snap, !known)
	for name, now := range snap.Manifolds {
		if now.Err != nil {
			now.Err = nil // it is the worker's, and may be changing; Error has its text
			snap.Manifolds[name] = now
		}
		switch before, known := old.Manifolds[name]; {
		case !known || !sameDeclaration(&now, &before):
			change.Manifolds[name] = status(now)
		case !sameState(&now, &before) || !sameFailures(&now, &before) || !sameTotals(&now, &before):
			change.Manifolds[name] = status(now).withoutDeclaration()
		}
	}
	for name := range old.Manifolds {
		if _, kept := snap.Manifolds[name]; !kept {
			change.Removed = append(change.Removed, name)
		}
	}
	return change, !known || len(change.Manifolds)+len(change.Removed) > 0 || snap.State != old.State
}

// setActivities takes in a manifold's activities, and reports whether they have changed.
func (s state) setActivities(now engine.ManifoldActivities) (changed bool) {
	manifold, known := s[now.Engine].Manifolds[now.Manifold]
	if !known || slices.Equal(manifold.Activities, now.Activities) {
		return false
	}
	manifold.Activities = now.Activities
	s[now.Engine].Manifolds[now.Manifold] = manifold
	return true
}

// whole returns the changes that make s from nothing.
func (s state) whole() (changes []engineChange) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		change := newChange(s[name], true)
		for key, m := range s[name].Manifolds {
			change.Manifolds[key] = status(m)
		}
		changes = append(changes, change)
	}
	return changes
}

// newChange returns a change that has the engine's own state, and as yet no manifolds.
func newChange(snap engine.Snapshot, isNew bool) engineChange {
	return engineChange{
		Name: snap.Name, State: snap.State, Error: snap.Error, New: isNew, Manifolds: map[string]status{},
	}
}

func (s state) apply(change engineChange) {
	snap, known := s[change.Name]
	if !known || change.New {
		snap = engine.Snapshot{Name: change.Name, Manifolds: map[string]engine.Status{}}
	}
	snap.State, snap.Error = change.State, change.Error
	for name, m := range change.Manifolds {
		if m.Inputs == nil {
			m = m.declaredAs(status(snap.Manifolds[name]))
		}
		snap.Manifolds[name] = engine.Status(m)
	}
	for _, name := range change.Removed {
		delete(snap.Manifolds, name)
	}
	s[change.Name] = snap
}

// tree puts the named engine together with those nested in it. It uses s up, so that
// a damaged recording cannot nest an engine in itself.
func (s state) tree(name string, now time.Time) (engine.Snapshot, bool) {
	snap, found := s[name]
	delete(s, name)
	snap.Time = now
	for key, m := range snap.Manifolds {
		named := m.Engines
		m.Engines = nil
		for _, child := range named {
			if child, found := s.tree(child.Name, now); found {
				m.Engines = append(m.Engines, child)
			}
		}
		snap.Manifolds[key] = m
	}
	return snap, found
}
