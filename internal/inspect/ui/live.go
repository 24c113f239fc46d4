package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

const (
	refreshEvery  = time.Second            // for reports and ages, which change with no event
	burstWindow   = 100 * time.Millisecond // events this close together make one update
	answerTimeout = 5 * time.Second
)

var errNoAnswer = fmt.Errorf("the agent did not answer within %v", answerTimeout)

// watcher asks an agent for its state. It keeps the last answer, so that the page still
// shows an agent that has stopped.
type watcher struct {
	Source

	mu   sync.Mutex
	last observation
}

// observation is the agent's latest known state.
type observation struct {
	root    engine.Snapshot
	history []engine.Event
	err     error // if set, the other fields are from the agent's last answer
}

// find returns the named engine, or the root if there is none.
func (o observation) find(name string) engine.Snapshot {
	for snap := range o.root.Tree() {
		if snap.Name == name {
			return snap
		}
	}
	return o.root
}

// events returns the history of one engine.
func (o observation) events(name string) []engine.Event {
	return slices.DeleteFunc(slices.Clone(o.history), func(ev engine.Event) bool { return ev.Engine != name })
}

// observe fetches the tree of engines, and the history of the engine that is shown. That engine's own
// history reaches further back than the root's, which all engines share.
func (w *watcher) observe(ctx context.Context, shown string) observation {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errNoAnswer)
	defer cancel()
	var o observation
	var err error
	if o.root, err = w.Agent.Snapshot(ctx, w.Engine); err == nil {
		o.history, err = w.Agent.History(ctx, o.find(shown).Name)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.last = o
		return o
	}
	return observation{w.last.root, w.last.history, cmp.Or(context.Cause(ctx), err)}
}

// serveLive sends the whole page as a server-sent event after each change.
func (w *watcher) serveLive(rw http.ResponseWriter, r *http.Request) {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	changed := make(chan struct{}, 1)
	following.Go(func() { w.follow(ctx, changed) })

	chosen := parseSelection(r.URL.Query())
	rw.Header().Set("Content-Type", "text/event-stream")
	for {
		html, err := render(w.observe(ctx, chosen.Engine), chosen)
		if err != nil {
			http.Error(rw, err.Error(), http.StatusInternalServerError)
			return
		}
		line, _ := json.Marshal(html) // a string cannot fail
		if _, err := fmt.Fprintf(rw, "data: %s\n\n", line); err != nil {
			return
		}
		if err := http.NewResponseController(rw).Flush(); err != nil {
			return
		}
		if sleep.For(ctx, burstWindow) != nil {
			return
		}
		select {
		case <-changed:
		case <-time.After(refreshEvery - burstWindow):
		case <-ctx.Done():
			return
		}
	}
}

// follow signals changed for each of the agent's events, and when the stream breaks, until ctx ends.
func (w *watcher) follow(ctx context.Context, changed chan<- struct{}) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	for {
		for _, err := range w.Agent.Events(ctx, w.Engine) {
			if err != nil {
				break // observe gets the same error, and shows it
			}
			signal()
		}
		signal()
		if sleep.For(ctx, refreshEvery) != nil {
			return
		}
	}
}
