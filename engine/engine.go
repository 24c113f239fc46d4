package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Engine runs manifolds. It is a worker.Worker, a dependency.Installer and a
// dependency.Reporter, and all of its methods are safe for concurrent use.
type Engine struct {
	cfg    Config
	events eventLog
	inbox  inbox
	logs   logQueue

	feed   atomic.Pointer[feed] // set while somebody reads Changes, here or in an outer engine
	inFeed atomic.Bool          // the feed already knows that the engine has changed, in more than its notes

	wakeUp  chan struct{} // wakes loop
	pending atomic.Int64  // runs that have not been concluded, and a log writer if there is one
	overdue atomic.Int64  // runs that have passed their stop timeout; read by the outer engine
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
	walk    uint64 // numbers each walk of the graph, to mark visited nodes
	version uint64 // counts the edits to the graph
	failed  int    // the manifolds in state Failed

	slowStopLogged time.Time

	shutdown   *Stop // why the engine is stopping, and by when; nil until it is
	fatals     []error
	stopErrors []error // of the workers that failed during the shutdown
}

// New returns a running engine with no manifolds. The caller must Kill it.
func New(cfg Config) (*Engine, error) {
	if err := cfg.Validate(); err != nil {
		return nil, fmt.Errorf("invalid engine config: %w", err)
	}
	e := &Engine{
		cfg:     cfg,
		wakeUp:  make(chan struct{}, 1),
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
func (e *Engine) Kill() { e.stopFor(Stop{Cause: CauseShutdown}) }

func (e *Engine) stopFor(reason Stop) {
	e.begin()
	defer e.commit()
	e.shutDown(reason)
}

// Wait blocks until the engine has shut down, and returns the worst fatal error
// of its workers, if any. If workers outlast Config.StopTimeout it returns
// without them, and the error includes a [*StuckError].
//
// Like the stock engine's Wait, it leaves out errors that are not fatal; see [Engine.StopError].
func (e *Engine) Wait() error {
	<-e.done
	return e.err
}

// StopError returns the errors of the workers that have failed during the shutdown, those of
// nested engines included. It is nil if every worker has stopped cleanly. Call it after Wait.
func (e *Engine) StopError() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return errors.Join(e.stopErrors...)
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
		now, dying, deadline := e.now, e.dying(), e.shutdownDeadline()
		wake := e.timers.arm(deadline)
		e.mu.Unlock()

		if timedOut := !deadline.IsZero() && !now.Before(deadline); timedOut || (dying && e.pending.Load() == 0) {
			e.finish()
			return
		}
		// A timer that fires too early is kept, since a needless wake-up is cheaper than a new timer each time.
		switch {
		case wake.IsZero():
			timer = nil
		case timer == nil || wake.Before(timerAt):
			timer, timerAt = e.cfg.Clock.After(wake.Sub(now)), wake
		}
		select {
		case <-timer:
			timer = nil
		case <-e.wakeUp:
		}
	}
}

// finish decides what Wait returns, and then waits for any stuck worker.
func (e *Engine) finish() {
	var stuck []string
	if e.pending.Load() > 0 {
		stuck = e.Snapshot().alive()
	}
	e.begin()
	fatals := slices.Clone(e.fatals)
	e.abandonOrder()
	e.commit()

	var err error
	for _, fatal := range fatals {
		err = e.cfg.WorstError(fatal, err)
	}
	if e.cfg.Filter != nil {
		err = e.cfg.Filter(err)
	}
	if len(stuck) > 0 {
		err = joinStuck(err, &StuckError{Manifolds: stuck, Timeout: e.cfg.StopTimeout})
		e.logs.flush()
	}
	e.err = err
	close(e.done)
	e.markChanged()

	for e.pending.Load() > 0 {
		<-e.wakeUp
		e.begin() // a late Start may yet return a worker, which must be killed
		e.commit()
	}
	close(e.drained)
}

func (e *Engine) dying() bool { return e.shutdown != nil }

// shutdownDeadline is zero if the engine is not dying, or waits for ever.
func (e *Engine) shutdownDeadline() time.Time {
	if e.shutdown == nil {
		return time.Time{}
	}
	return e.shutdown.Deadline
}

func (e *Engine) wakeLoop() {
	select {
	case e.wakeUp <- struct{}{}:
	default:
	}
}

// release undoes one count of e.pending.
func (e *Engine) release() {
	if e.pending.Add(-1) == 0 {
		e.wakeLoop()
	}
}
