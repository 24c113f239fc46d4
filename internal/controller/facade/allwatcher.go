package facade

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	// maxWatchers limits the watchers of one connection. Some clients never stop a watcher, so the oldest is stopped to
	// make room. A client that was still using it opens another.
	maxWatchers = 128

	// After taking a snapshot, a watcher rests for restRatio times as long as the snapshot took, so that watching a
	// large, busy model does not use a whole processor.
	restRatio = 4
)

var errWatcherStopped = &rpc.Error{Code: "stopped", Message: "watcher was stopped"}

func addAllWatcher(t table) {
	handle(t, params.WatchAll, modelUser, func(_ context.Context, s *Session, _ rpc.None) (params.WatcherID, error) {
		return params.WatcherID{ID: strconv.Itoa(s.watchers.add())}, nil
	})
	handle(t, params.NextDeltas, modelUser, nextDeltas)
	handle(t, params.StopWatcher, modelUser, func(ctx context.Context, s *Session, _ rpc.None) (rpc.None, error) {
		s.watchers.mu.Lock()
		defer s.watchers.mu.Unlock()
		s.watchers.stop(watcherID(ctx))
		return rpc.None{}, nil
	})
}

func watcherID(ctx context.Context) int {
	id, _ := strconv.Atoi(rpc.ObjectID(ctx)) // no watcher has the ID 0
	return id
}

// watchers are the AllWatchers of one connection. They end when the connection does.
type watchers struct {
	mu   sync.Mutex
	last int
	byID map[int]*watcher

	// replies is read-locked by each call whose reply must reach the client before the deltas that it causes.
	replies sync.RWMutex
}

func (ws *watchers) add() (id int) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byID == nil {
		ws.byID = map[int]*watcher{}
	}
	ws.last++
	ws.byID[ws.last] = &watcher{stopped: make(chan struct{})}
	ws.stop(ws.last - maxWatchers)
	return ws.last
}

func (ws *watchers) stop(id int) {
	if w := ws.byID[id]; w != nil {
		close(w.stopped)
		delete(ws.byID, id)
	}
}

func (ws *watchers) get(id int) *watcher {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.byID[id]
}

// delayDeltasUntilReply holds back all deltas until a call has been answered, which ends the call's context.
func (ws *watchers) delayDeltasUntilReply(call context.Context) {
	ws.replies.RLock()
	context.AfterFunc(call, ws.replies.RUnlock)
}

func nextDeltas(ctx context.Context, s *Session, _ rpc.None) (next params.Deltas, err error) {
	w := s.watchers.get(watcherID(ctx))
	if w == nil {
		return next, errWatcherStopped
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	waiting, cancel := cancelOnClose(ctx, w.stopped)
	defer cancel()
	next.Deltas, err = w.next(waiting, s)
	if err != nil && waiting.Err() != nil {
		return next, errWatcherStopped
	}
	s.watchers.replies.Lock()
	defer s.watchers.replies.Unlock()
	return next, err
}

// watcher remembers what its client has been sent.
type watcher struct {
	stopped   chan struct{}
	mu        sync.Mutex // guards the fields below, and is held for a whole Next call
	sent      snapshot
	restUntil time.Time

	taskLog params.AwaitActionArgs // for a watcher of a task's log, which needs none of the other fields
}

// snapshot is a model at one moment.
type snapshot struct {
	entities []entity
	cursor   state.ActionCursor
}

type entityKey struct{ kind, id string }

type entity struct {
	entityKey
	data   json.RawMessage
	before *params.UnitDelta

	agent params.DeltaStatus // of a unit
}

func (w *watcher) next(ctx context.Context, s *Session) (deltas []params.Delta, err error) {
	if err := sleep.For(ctx, time.Until(w.restUntil)); err != nil {
		return nil, err
	}

	err = s.Model.Await(ctx, func(v state.View) (done bool, err error) {
		began := time.Now()
		now, err := takeSnapshot(v, s.watchPresence(v), w.sent.cursor)
		if err != nil {
			return false, err
		}
		deltas = w.sent.diff(now)
		w.sent, w.restUntil = now, time.Now().Add(restRatio*time.Since(began))
		return len(deltas) > 0, nil
	})
	if errors.Is(err, rpc.ModelNotFound) {
		return w.finalDeltas(ctx)
	}
	return deltas, err
}

// finalDeltas reports that a removed model is dead and that all its entities are gone. Later calls block. Returning an
// error, or removing the model's own entity, would raise an exception in a client task that the user cannot catch.
func (w *watcher) finalDeltas(ctx context.Context) ([]params.Delta, error) {
	if len(w.sent.entities) == 0 {
		return nil, rpc.ModelNotFound
	}
	model := w.sent.entities[0]
	var dead params.ModelDelta
	_ = json.Unmarshal(model.data, &dead) // takeSnapshot encoded it
	dead.Life, dead.Status = string(api.Dead), params.DeltaStatus{Current: "destroyed"}
	model.data, _ = json.Marshal(dead)
	end := snapshot{entities: []entity{model}}
	deltas := w.sent.diff(end)
	w.sent = end
	if len(deltas) == 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return deltas, nil
}

func takeSnapshot(v state.View, connected state.Presence, cursor state.ActionCursor) (p snapshot, err error) {
	actions, cursor := v.ActionEntities(cursor)
	p.cursor = cursor
	for _, e := range append(v.Entities(connected), actions...) {
		encoded := entity{entityKey: entityKey{e.Kind, e.ID}, before: e.Before}
		if unit, ok := e.Value.(params.UnitDelta); ok {
			encoded.agent = unit.AgentStatus
		}
		if encoded.data, err = json.Marshal(e.Value); err != nil {
			return p, err
		}
		p.entities = append(p.entities, encoded)
	}
	return p, nil
}

// diff returns the deltas that turn p into next: removals in reverse order, and then changes.
func (p snapshot) diff(next snapshot) []params.Delta {
	old := make(map[entityKey]entity, len(p.entities))
	for _, e := range p.entities {
		old[e.entityKey] = e
	}
	var removals, changes []params.Delta
	for _, e := range next.entities {
		was := old[e.entityKey]
		delete(old, e.entityKey)
		if e.before != nil && was.agent.Since.Before(e.before.AgentStatus.Since) {
			data, _ := json.Marshal(e.before) // a value of the same type has just been encoded
			changes = append(changes, params.Delta{Kind: e.kind, Entity: data})
		}
		if !bytes.Equal(was.data, e.data) {
			changes = append(changes, params.Delta{Kind: e.kind, Entity: e.data})
		}
	}
	for _, e := range slices.Backward(p.entities) {
		if _, gone := old[e.entityKey]; gone && e.kind != "action" { // an action is never reported as removed
			removals = append(removals, params.Delta{Kind: e.kind, Removed: true, Entity: e.data})
		}
	}
	return append(removals, changes...)
}

// cancelOnClose returns a context that also ends when done is closed.
func cancelOnClose(ctx context.Context, done <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-done:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
