package metrics

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// Scope is a prometheus.Registerer for the workers of one engine. It adds the
// engine label to their metrics. A collector that describes the same metrics as an
// earlier one replaces it, so a restarted worker just registers again.
type Scope struct {
	parent prometheus.Registerer

	mu         sync.Mutex
	registered map[string]described // by identity; nil once closed
}

// NewScope returns a scope that registers with parent. Close it when the engine has stopped.
func NewScope(parent prometheus.Registerer, engineName string) *Scope {
	return &Scope{
		parent:     prometheus.WrapRegistererWith(prometheus.Labels{engineLabel: labelValue(engineName)}, parent),
		registered: map[string]described{},
	}
}

// Register is part of prometheus.Registerer.
func (s *Scope) Register(c prometheus.Collector) error {
	d := describe(c)
	if len(d.descs) == 0 {
		return fmt.Errorf("cannot register %T: it describes no metrics, so it could never be unregistered", c)
	}
	id := d.identity()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.registered == nil {
		return errors.New("cannot register metrics: the scope is closed")
	}
	s.remove(id)
	if err := s.parent.Register(d); err != nil {
		return err
	}
	s.registered[id] = d
	return nil
}

// MustRegister is part of prometheus.Registerer.
func (s *Scope) MustRegister(cs ...prometheus.Collector) {
	for _, c := range cs {
		if err := s.Register(c); err != nil {
			panic(err)
		}
	}
}

// Unregister is part of prometheus.Registerer.
func (s *Scope) Unregister(c prometheus.Collector) bool {
	id := describe(c).identity()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remove(id)
}

// Close unregisters every collector, and refuses any more.
func (s *Scope) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.registered {
		s.remove(id)
	}
	s.registered = nil
}

func (s *Scope) remove(id string) bool {
	d, ok := s.registered[id]
	delete(s.registered, id)
	return ok && s.parent.Unregister(d)
}

// described is a collector that keeps the description it was registered with,
// which is what a registry finds it by.
type described struct {
	prometheus.Collector
	descs []*prometheus.Desc
}

func describe(c prometheus.Collector) described {
	ch := make(chan *prometheus.Desc)
	d, done := described{Collector: c}, make(chan struct{})
	go func() {
		defer close(done)
		for desc := range ch {
			d.descs = append(d.descs, desc)
		}
	}()
	func() {
		defer close(ch)
		c.Describe(ch) // in the caller's goroutine, so that a panic is the worker's
	}()
	<-done
	return d
}

func (d described) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range d.descs {
		ch <- desc
	}
}

func (d described) identity() string {
	texts := make([]string, len(d.descs))
	for i, desc := range d.descs {
		texts[i] = desc.String()
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), "\n")
}
