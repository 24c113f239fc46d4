package facade

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// addTaskLogWatcher adds the methods with which Juju's Go client follows a task's log.
func addTaskLogWatcher(t table) {
	handle(t, params.WatchActionsProgress, modelUser, watchTaskLogs)
	handle(t, params.NextStrings, modelUser, nextLogLines)
	handle(t, params.StopStringsWatcher, modelUser, stopLogWatcher)
}

func stopLogWatcher(ctx context.Context, s *Session, _ rpc.None) (rpc.None, error) {
	s.logWatchers.mu.Lock()
	defer s.logWatchers.mu.Unlock()
	s.logWatchers.stop(watcherID(ctx))
	return rpc.None{}, nil
}

func watchTaskLogs(_ context.Context, s *Session, args params.Entities) (params.Results[params.StringsChange], error) {
	return resultsOf(args.Entities, func(entity params.Entity) params.StringsChange {
		lines, err := state.Read(s.Model, func(v state.View) ([]string, error) { return logLines(v, entity.Tag, 0) })
		if err != nil {
			return params.StringsChange{Outcome: params.OutcomeOf(err)}
		}
		id := s.logWatchers.add()
		if w := s.logWatchers.get(id); w != nil { // unless another call has already stopped it
			w.mu.Lock()
			defer w.mu.Unlock()
			w.taskLog = params.AwaitActionArgs{Tag: entity.Tag, Seen: len(lines)}
		}
		return params.StringsChange{WatcherID: strconv.Itoa(id), Changes: lines}
	}), nil
}

// nextLogLines blocks until the task has logged more, even if it has ended. The client then stops the watcher.
func nextLogLines(ctx context.Context, s *Session, _ rpc.None) (params.StringsChange, error) {
	next := params.StringsChange{WatcherID: rpc.ObjectID(ctx)}
	w := s.logWatchers.get(watcherID(ctx))
	if w == nil {
		return next, errWatcherStopped
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	waiting, cancel := cancelOnClose(ctx, w.stopped)
	defer cancel()
	err := s.Model.Await(waiting, func(v state.View) (_ bool, err error) {
		next.Changes, err = logLines(v, w.taskLog.Tag, w.taskLog.Seen)
		return len(next.Changes) > 0, err
	})
	if err != nil && waiting.Err() != nil {
		return next, errWatcherStopped
	}
	w.taskLog.Seen += len(next.Changes)
	return next, err
}

// logLines returns the JSON of each line of a task's log, after those that have been seen.
func logLines(v state.View, tag string, seen int) (lines []string, err error) {
	task, err := v.Action(actionID(tag))
	for _, message := range task.Log[min(seen, len(task.Log)):] {
		encoded, _ := json.Marshal(message) // it has been decoded from JSON
		lines = append(lines, string(encoded))
	}
	return lines, err
}
