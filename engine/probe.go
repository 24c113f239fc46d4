package engine

import (
	"errors"
	"fmt"
	"iter"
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
		return errEngineStopped
	}
	for engine := range s.Tree() {
		for _, name := range engine.Names() {
			if engine.Manifolds[name].Unresponsive {
				return missedHeartbeat(engine.Name, name)
			}
		}
	}
	return nil
}

// Healthy is [Snapshot.Healthy] without the cost of a snapshot.
func (e *Engine) Healthy() error {
	if isClosed(e.done) {
		return errEngineStopped
	}
	return e.responsive()
}

func (e *Engine) responsive() error {
	if name := e.unresponsiveWorker(); name != "" {
		return missedHeartbeat(e.cfg.Name, name)
	}
	for _, child := range e.children() {
		if err := child.responsive(); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) unresponsiveWorker() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, n := range e.nodes {
		if n.run != nil && n.run.unresponsive.Load() {
			return name
		}
	}
	return ""
}

var errEngineStopped = errors.New("the engine has stopped")

func missedHeartbeat(engine, manifold string) error {
	return fmt.Errorf("%s: %s has missed its heartbeat", engine, manifold)
}
