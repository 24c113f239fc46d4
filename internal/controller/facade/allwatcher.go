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
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	// maxWatchers bounds what one connection holds. Some clients never stop a watcher, so
	// beyond it the oldest is stopped; a client that still uses that one opens another.
	maxWatchers = 128

	// lookRatio is how many times as long as a look at the model took a watcher rests after
	// it, so that watching a large, busy model does not take a whole processor.
	lookRatio = 4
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

// watchers are the AllWatchers of one connection, and go with it.
type watchers struct {
	mu   sync.Mutex
	last int
	byID map[int]*watcher

	// replies is held, shared, by each call whose reply must come before its deltas.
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

// holdBack keeps deltas from the client until a call has been answered, which ends its context.
func (ws *watchers) holdBack(call context.Context) {
	ws.replies.RLock()
	context.AfterFunc(call, ws.replies.RUnlock)
}

func nextDeltas(ctx context.Context, s *Session, _ rpc.None) (next params.Deltas, err error) {
	w := s.watchers.get(watcherID(ctx))
	if w == nil {
		return next, errWatcherStopped
	}
	w.turn.Lock()
	defer w.turn.Unlock()
	waiting, cancel := until(ctx, w.stopped)
	defer cancel()
	next.Deltas, err = w.next(waiting, s)
	if err != nil && waiting.Err() != nil {
		return next, errWatcherStopped
	}
	s.watchers.replies.Lock()
	defer s.watchers.replies.Unlock()
	return next, err
}

// watcher knows what its client has been told.
type watcher struct {
	stopped chan struct{}
	turn    sync.Mutex // for all below
	told    picture
	rested  time.Time
}

// picture is a model at one moment.
type picture struct {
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
	select {
	case <-time.After(time.Until(w.rested)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	err = s.Model.Await(ctx, func(v state.View) (done bool, err error) {
		began := time.Now()
		now, err := draw(v, s.watchPresence(v), w.told.cursor)
		if err != nil {
			return false, err
		}
		deltas = w.told.diff(now)
		w.told, w.rested = now, time.Now().Add(lookRatio*time.Since(began))
		return len(deltas) > 0, nil
	})
	if errors.Is(err, rpc.ModelNotFound) {
		return w.last(ctx)
	}
	return deltas, err
}

// last empties a model that is gone, and then has no more to say. An error, or the removal
// of the model's own entity, would raise an exception in a task that the client's user cannot catch.
func (w *watcher) last(ctx context.Context) ([]params.Delta, error) {
	if len(w.told.entities) == 0 {
		return nil, rpc.ModelNotFound
	}
	model := w.told.entities[0]
	var dead params.ModelDelta
	_ = json.Unmarshal(model.data, &dead) // draw encoded it
	dead.Life, dead.Status = string(api.Dead), params.DeltaStatus{Current: "destroyed"}
	model.data, _ = json.Marshal(dead)
	end := picture{entities: []entity{model}}
	deltas := w.told.diff(end)
	if w.told = end; len(deltas) == 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return deltas, nil
}

func draw(v state.View, connected state.Presence, cursor state.ActionCursor) (p picture, err error) {
	actions, cursor := v.ActionEntities(cursor)
	p.cursor = cursor
	for _, e := range append(v.Entities(connected), actions...) {
		drawn := entity{entityKey: entityKey{e.Kind, e.ID}, before: e.Before}
		if unit, ok := e.Value.(params.UnitDelta); ok {
			drawn.agent = unit.AgentStatus
		}
		if drawn.data, err = json.Marshal(e.Value); err != nil {
			return p, err
		}
		p.entities = append(p.entities, drawn)
	}
	return p, nil
}

// diff returns what turns one picture into the next: removals in reverse order, and then changes.
func (p picture) diff(next picture) []params.Delta {
	old := make(map[entityKey]entity, len(p.entities))
	for _, e := range p.entities {
		old[e.entityKey] = e
	}
	var removals, changes []params.Delta
	for _, e := range next.entities {
		was := old[e.entityKey]
		delete(old, e.entityKey)
		if e.before != nil && was.agent.Since.Before(e.before.AgentStatus.Since) {
			data, _ := json.Marshal(e.before) // as its successor has just been
			changes = append(changes, params.Delta{Kind: e.kind, Entity: data})
		}
		if !bytes.Equal(was.data, e.data) {
			changes = append(changes, params.Delta{Kind: e.kind, Entity: e.data})
		}
	}
	for _, e := range slices.Backward(p.entities) {
		if _, gone := old[e.entityKey]; gone && e.kind != "action" { // which only drop out of the picture
			removals = append(removals, params.Delta{Kind: e.kind, Removed: true, Entity: e.data})
		}
	}
	return append(removals, changes...)
}

// until returns a context that also ends when done is closed.
func until(ctx context.Context, done <-chan struct{}) (context.Context, context.CancelFunc) {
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
