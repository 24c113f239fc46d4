package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

const (
	listEvery = 3 * time.Second

	// linger is how long the watchers run with no page open. A page reconnects at each click.
	linger = 5 * time.Second
)

// monitor runs a watcher for each agent, while any page is open.
type monitor struct {
	Source
	wanted chan struct{} // an open page signals it at least every refreshEvery

	mu       sync.Mutex
	watchers []*watcher // in order of name
	listErr  error
	wake     chan struct{} // closed by the next change
}

func newMonitor(source Source) *monitor {
	m := &monitor{Source: source, wanted: make(chan struct{}, 1), wake: make(chan struct{})}
	m.add(source.Agents)
	return m
}

// add makes watchers for the agents that have none.
func (m *monitor) add(agents []Agent) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, agent := range agents {
		if !slices.ContainsFunc(m.watchers, func(w *watcher) bool { return w.Name == agent.Name }) {
			m.watchers = append(m.watchers, newWatcher(agent, m.Engine, m.announce))
		}
	}
	slices.SortFunc(m.watchers, func(a, b *watcher) int { return natural.Compare(a.Name, b.Name) })
}

func (m *monitor) all() ([]*watcher, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.watchers), m.listErr
}

func (m *monitor) announce() {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.wake)
	m.wake = make(chan struct{})
}

// changed returns a channel that the next change closes.
func (m *monitor) changed() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.wake
}

// check returns an error unless some agent has something to show. It must be called before run.
func (m *monitor) check(ctx context.Context) error {
	if len(m.watchers) == 0 {
		return errors.New("there are no agents")
	}
	var errs []error
	for _, w := range m.watchers {
		err := w.check(ctx, m.At)
		if err == nil {
			w.asked = false // the page may be opened much later
			return nil
		}
		if len(m.watchers) > 1 {
			err = fmt.Errorf("%s: %w", w.Name, err)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (m *monitor) run(ctx context.Context) {
	for {
		select {
		case <-m.wanted:
			m.watchWhileWanted(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (m *monitor) watchWhileWanted(ctx context.Context) {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watching.Go(func() { m.watchAll(ctx) })
	for {
		select {
		case <-m.wanted:
		case <-time.After(linger):
			return
		case <-ctx.Done():
			return
		}
	}
}

// watchAll runs the watcher of each agent that exists, until ctx ends.
func (m *monitor) watchAll(ctx context.Context) {
	var watching sync.WaitGroup
	defer watching.Wait()
	stops := map[*watcher]context.CancelFunc{}
	for {
		watchers, _ := m.all()
		for _, w := range watchers {
			switch stop, running := stops[w]; {
			case running && w.removed:
				stop()
				delete(stops, w)
			case !running && !w.removed:
				ctx, stop := context.WithCancel(ctx)
				stops[w] = stop
				watching.Go(func() { w.run(ctx) })
			}
		}
		if m.List == nil || sleep.For(ctx, listEvery) != nil {
			return
		}
		m.list(ctx)
	}
}

// list finds the agents that have been added or removed. A listing that fails proves no removal.
func (m *monitor) list(ctx context.Context) {
	agents, err := m.List(ctx)
	if ctx.Err() != nil {
		return
	}
	m.mu.Lock()
	m.listErr = err
	m.mu.Unlock()
	if err != nil {
		return
	}
	m.add(agents)
	watchers, _ := m.all()
	for _, w := range watchers {
		exists := slices.ContainsFunc(agents, func(a Agent) bool { return a.Name == w.Name })
		w.update(func() { w.removed = !exists })
	}
}
