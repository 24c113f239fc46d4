package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/inspect/bugreport"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
)

const (
	refreshEvery  = time.Second            // for reports and ages, which change with no event
	burstWindow   = 100 * time.Millisecond // events this close together make one update
	answerTimeout = 5 * time.Second        // after which an agent is away
	callTimeout   = time.Minute            // after which it is asked afresh; a login to its host may be slow
)

var errNoAnswer = fmt.Errorf("no answer within %v", answerTimeout)

// watcher keeps what is known of one agent, which outlasts the agent's process.
type watcher struct {
	Agent
	scope   string // the outermost engine to show, or "" for the root
	changed func()
	reread  chan struct{} // asks for the recording to be read again

	mu      sync.Mutex
	asked   bool            // since the watcher last began to run
	away    error           // why the agent did not answer
	removed bool            // the agent no longer exists
	latest  engine.Snapshot // the last answer, which is zero if the scope was not running
	heardAt time.Time       // when that answer came
	events  history
	read    reading
}

// reading is the result of reading an agent's files.
type reading struct {
	began  time.Time // zero until the first reading is done
	record *recording.Recording
	err    error           // why there is no record
	last   engine.Snapshot // the latest state in the files, if the agent could not be asked
	caveat string          // of last
}

func newWatcher(agent Agent, scope string, changed func()) *watcher {
	return &watcher{Agent: agent, scope: scope, changed: changed, reread: make(chan struct{}, 1), events: history{}}
}

// signal wakes the reader of a channel that has room for one, and never waits.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

func (w *watcher) update(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.changed()
}

// run keeps the watcher up to date until ctx ends.
func (w *watcher) run(ctx context.Context) {
	var parts sync.WaitGroup
	defer w.update(func() { w.asked = false })
	defer parts.Wait()
	if w.Socket != nil {
		happened := make(chan struct{}, 1)
		parts.Go(func() { w.follow(ctx, happened) })
		parts.Go(func() { w.poll(ctx, happened) })
	}
	for {
		select {
		case <-w.reread:
			w.readFiles(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// poll asks for the agent's state after each burst of events, and now and then without any.
func (w *watcher) poll(ctx context.Context, happened <-chan struct{}) {
	for {
		began := time.Now()
		w.ask(ctx)
		// An agent that is slow to answer gets as long again to itself.
		if sleep.For(ctx, max(burstWindow, min(time.Since(began), refreshEvery))) != nil {
			return
		}
		select {
		case <-happened:
		case <-time.After(refreshEvery - burstWindow):
		case <-ctx.Done():
			return
		}
	}
}

func (w *watcher) ask(ctx context.Context) {
	call, cancel := context.WithTimeoutCause(ctx, callTimeout, errNoAnswer)
	defer cancel()
	answered := false
	late := time.AfterFunc(answerTimeout, func() {
		w.update(func() {
			if !answered {
				w.asked, w.away = true, errNoAnswer
			}
		})
	})
	defer late.Stop()

	snap, err := w.Socket.Snapshot(call, w.scope)
	if err != nil && w.scope != "" && call.Err() == nil {
		// The root engine tells an agent that is away from an engine that is gone.
		snap, err = w.Socket.Snapshot(call, "")
		snap = find(snap, w.scope)
	}
	w.update(func() {
		answered = true
		if ctx.Err() != nil {
			return
		}
		w.asked, w.away = true, err
		if err == nil {
			w.latest, w.heardAt = snap, time.Now()
		}
	})
}

// follow keeps the agent's events. It signals happened for each, and when the stream breaks.
func (w *watcher) follow(ctx context.Context, happened chan<- struct{}) {
	for {
		seen := map[string]bool{}
		for ev, err := range w.Socket.Events(ctx, w.scope) {
			if err != nil {
				break // ask gets the same error, and keeps it
			}
			w.mu.Lock()
			w.events.add(ev, !seen[ev.Engine])
			w.mu.Unlock()
			seen[ev.Engine] = true
			signal(happened)
		}
		signal(happened)
		if sleep.For(ctx, refreshEvery) != nil {
			return
		}
	}
}

func (w *watcher) readFiles(ctx context.Context) {
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	next := reading{began: time.Now()}
	agentFiles, err := w.Files(call)
	next.err = err
	if err == nil {
		next.record, next.err = recording.Read(agentFiles)
	}

	var events []engine.Event
	w.mu.Lock()
	root := w.latest
	answering := w.away == nil && !w.heardAt.IsZero()
	w.mu.Unlock()
	if err == nil && !answering {
		// This also opens a crash dump, which has a snapshot and no recording.
		if last, err := bugreport.At(agentFiles, time.Time{}); err == nil {
			next.last, _ = last.Snapshot(ctx, "") // the root is always there
			events, _ = last.History(ctx, "")
			next.caveat, root = last.Caveat, next.last
		}
	} else if next.record != nil {
		events = next.record.Events()
	}
	events = within(events, w.scope, root)
	if ctx.Err() != nil {
		return
	}
	w.update(func() {
		if next.record == nil && w.read.record != nil {
			w.read.began = next.began // an old recording is better than none
			return
		}
		w.read = next
		w.events.merge(events)
	})
	select {
	case <-w.reread: // asked for while this reading was under way
	default:
	}
}

// within returns the events of the engine named scope, and of those nested in it.
func within(events []engine.Event, scope string, root engine.Snapshot) []engine.Event {
	if scope == "" {
		return events
	}
	inside := map[string]bool{scope: true}
	for nested := range find(root, scope).Tree() {
		inside[nested.Name] = true
	}
	return slices.DeleteFunc(events, func(ev engine.Event) bool {
		return !inside[ev.Engine] && !strings.HasPrefix(ev.Engine, scope+"/")
	})
}

// find returns the named engine, the root for "", or else the zero Snapshot.
func find(root engine.Snapshot, name string) engine.Snapshot {
	for snap := range root.Tree() {
		if name == "" || snap.Name == name {
			return snap
		}
	}
	return engine.Snapshot{}
}

// check returns an error if the agent has nothing to show at time at, which is zero for now.
func (w *watcher) check(ctx context.Context, at time.Time) error {
	if w.Socket != nil && at.IsZero() {
		w.ask(ctx)
	}
	if w.latest.Name != "" {
		return nil
	}
	w.readFiles(ctx)
	switch {
	case w.heardAt.IsZero() && w.read.record == nil && (w.read.last.Name == "" || !at.IsZero()):
		return errors.Join(w.away, w.read.err)
	case w.scope != "" && len(w.events[w.scope]) == 0 && find(w.read.last, w.scope).Name == "":
		return fmt.Errorf("%s has no engine %q, and has recorded none", w.Name, w.scope)
	case !at.IsZero():
		_, err := w.read.record.At(at)
		return err
	}
	return nil
}
