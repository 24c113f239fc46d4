package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/worker/v3/dependency"
)

// Engine runs manifolds. It is a worker.Worker, a dependency.Installer and a
// dependency.Reporter, and all of its methods are safe for concurrent use.
type Engine struct {
	cfg    Config
	events eventLog
	inbox  inbox

	poke    chan struct{} // tells loop to look again
	pending atomic.Int64  // runs not yet concluded, and messages not yet logged
	done    chan struct{} // closed once err is set
	drained chan struct{} // closed once no worker is left, which may be after done
	err     error

	// mu guards the fields below, and those of every node. Changes are made
	// between begin and commit. No manifold's code is called while it is held.
	mu      sync.Mutex
	now     time.Time // when the current change began
	nodes   map[string]*node
	queue   []*node // to be advanced by commit
	timers  timers
	walk    uint64    // numbers each walk of the graph, to mark visited nodes
	version uint64    // counts the edits to the graph
	stopBy  time.Time // set once the engine is dying
	fatals  []error
}

// New returns a running engine with no manifolds. The caller must Kill it.
func New(cfg Config) (*Engine, error) {
	if err := cfg.Validate(); err != nil {
		return nil, fmt.Errorf("invalid engine config: %w", err)
	}
	e := &Engine{
		cfg:     cfg,
		poke:    make(chan struct{}, 1),
		done:    make(chan struct{}),
		drained: make(chan struct{}),
		nodes:   map[string]*node{},
	}
	go e.loop()
	return e, nil
}

// Name returns Config.Name.
func (e *Engine) Name() string { return e.cfg.Name }

// Kill begins a shutdown and returns at once.
func (e *Engine) Kill() {
	e.begin()
	defer e.commit()
	e.shutDown()
}

// Wait blocks until the engine has shut down, and returns the worst fatal error
// of its workers, if any. If workers outlast Config.StopTimeout it returns
// without them, and the error includes a [*StuckError].
func (e *Engine) Wait() error {
	<-e.done
	return e.err
}

// Await blocks until the named manifolds are all started. One made by [Once]
// counts when it has finished. With no names it waits for every manifold that is
// installed now. If ctx ends or the engine stops first, the error says why the
// manifolds are not started.
func (e *Engine) Await(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		names = e.installed()
	}
	for next := 0; ; {
		changed := e.events.changed()
		if next = e.firstAbsent(names, next); next < 0 {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("%w: %v", context.Cause(ctx), e.Why(names[next]))
		case <-e.done:
			return fmt.Errorf("%w: %v", errors.Join(ErrShuttingDown, e.err), e.Why(names[next]))
		}
	}
}

func (e *Engine) installed() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.nodes)), func(name string) bool {
		return e.nodes[name].spec == nil
	})
}

// firstAbsent returns the index of a name that is not started, or -1. It looks
// first where the last search ended, which keeps a long Await linear.
func (e *Engine) firstAbsent(names []string, from int) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range names {
		i = (from + i) % len(names)
		if n := e.nodes[names[i]]; n == nil || n.offer == nil {
			return i
		}
	}
	return -1
}

// loop reads the inbox, runs the timers, and ends the shutdown. It sleeps while nothing is due.
func (e *Engine) loop() {
	var timer <-chan time.Time
	var timerAt time.Time
	for {
		e.begin()
		for n := range e.timers.due(e.now) {
			e.enqueue(n)
		}
		e.drain()
		now, stopBy := e.now, e.stopBy
		wake := e.timers.arm(stopBy)
		e.mu.Unlock()

		if !stopBy.IsZero() && (e.pending.Load() == 0 || !now.Before(stopBy)) {
			e.finish()
			return
		}
		switch { // a timer that is too early is kept: waking for nothing is cheaper than a new one each time
		case wake.IsZero():
			timer = nil
		case timer == nil || wake.Before(timerAt):
			timer, timerAt = e.cfg.Clock.After(wake.Sub(now)), wake
		}
		select {
		case <-timer:
			timer = nil
		case <-e.poke:
		}
	}
}

// finish settles what Wait returns, then outlives any stuck worker.
func (e *Engine) finish() {
	e.mu.Lock()
	fatals := slices.Clone(e.fatals)
	e.mu.Unlock()

	var err error
	for _, fatal := range fatals {
		err = e.cfg.WorstError(fatal, err)
	}
	if e.cfg.Filter != nil {
		err = e.cfg.Filter(err)
	}
	if e.pending.Load() > 0 {
		if stuck := e.Snapshot().alive(); len(stuck) > 0 {
			err = errors.Join(err, &StuckError{Manifolds: stuck, Timeout: e.cfg.StopTimeout})
		}
	}
	e.err = err
	close(e.done)

	for e.pending.Load() > 0 {
		<-e.poke
		e.begin() // a late Start may yet return a worker, which must be killed
		e.commit()
	}
	close(e.drained)
}

func (e *Engine) dying() bool { return !e.stopBy.IsZero() }

func (e *Engine) wakeLoop() {
	select {
	case e.poke <- struct{}{}:
	default:
	}
}

// log calls the logger, which may block, without holding up the change in progress.
func (e *Engine) log(write func(dependency.Logger)) {
	e.pending.Add(1)
	go func() {
		defer e.release()
		unlabel()
		write(e.cfg.Logger)
	}()
}

// release undoes one count of e.pending.
func (e *Engine) release() {
	if e.pending.Add(-1) == 0 {
		e.wakeLoop()
	}
}
