package metrics

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// Scope is a prometheus.Registerer for the workers of one engine. It adds the
// engine label to their metrics. A collector that describes the same metrics as an
// earlier one replaces it, so a restarted worker just registers again.
//
// An unchecked collector, such as OpenTelemetry's exporter, describes nothing, and so
// replaces nothing. Where two of them give the same series the later one wins. A worker
// that makes a new one at each start should Unregister it when it ends.
type Scope struct {
	parent prometheus.Registerer

	mu         sync.Mutex
	registered map[string]described // by identity; nil once closed
	unchecked  *unchecked           // nil until there is such a collector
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
	id := d.identity()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.registered == nil {
		return errors.New("cannot register metrics: the scope is closed")
	}
	if len(d.descs) == 0 {
		return s.registerUnchecked(c)
	}
	s.remove(id)
	if err := s.parent.Register(d); err != nil {
		return err
	}
	s.registered[id] = d
	return nil
}

func (s *Scope) registerUnchecked(c prometheus.Collector) error {
	if s.unchecked == nil {
		group := &unchecked{}
		if err := s.parent.Register(group); err != nil {
			return err
		}
		s.unchecked = group
	}
	s.unchecked.add(c)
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
	return s.remove(id) || (s.unchecked != nil && s.unchecked.remove(c))
}

// Close unregisters every collector, and refuses any more.
func (s *Scope) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.registered {
		s.remove(id)
	}
	s.registered = nil
	if s.unchecked != nil {
		s.unchecked.clear()
	}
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
	return described{Collector: c, descs: receiveAll(c.Describe)}
}

// receiveAll returns what send sends. It calls send in the caller's goroutine, so that a panic is the caller's.
func receiveAll[T any](send func(chan<- T)) []T {
	var all []T
	ch, done := make(chan T), make(chan struct{})
	go func() {
		defer close(done)
		for item := range ch {
			all = append(all, item)
		}
	}()
	func() {
		defer close(ch)
		send(ch)
	}()
	<-done
	return all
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
