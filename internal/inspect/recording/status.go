package recording

import (
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/engine"
)

// status is an engine.Status as it is written. It lacks that type's MarshalJSON, which doubles the time to encode it
// for the sake of keys that only the stock engine's report needs.
//
// If Inputs is nil, the manifold keeps its previous declaration. Otherwise Inputs is at least empty.
type status engine.Status

// withoutDeclaration returns s with only what the engine and the worker can change.
func (s status) withoutDeclaration() status { return s.declaredAs(status{}) }

// declaredAs returns s with the declaration of another status.
func (s status) declaredAs(other status) status {
	s.Inputs, s.Uses, s.Type, s.Restart, s.Policy = other.Inputs, other.Uses, other.Type, other.Restart, other.Policy
	return s
}

// The recorder compares every manifold of each engine that has changed. With reflect.DeepEqual, that would be a fifth
// of its work. A test checks that these functions miss no field.

func sameDeclaration(a, b *engine.Status) bool {
	return slices.Equal(a.Inputs, b.Inputs) && maps.Equal(a.Uses, b.Uses) && a.Type == b.Type &&
		sameValue(a.Restart, b.Restart) && a.Policy == b.Policy
}

func sameState(a, b *engine.Status) bool {
	return a.State == b.State && a.Since.Equal(b.Since) && a.DownSince.Equal(b.DownSince) && a.Cause == b.Cause &&
		a.BlockedBy == b.BlockedBy && a.WaitsFor == b.WaitsFor && a.Gated == b.Gated && a.Stuck == b.Stuck &&
		a.Degraded == b.Degraded && a.Unresponsive == b.Unresponsive && sameValue(a.Flag, b.Flag) &&
		slices.Equal(a.Activities, b.Activities) && slices.Equal(a.Occupants, b.Occupants) &&
		slices.EqualFunc(a.Engines, b.Engines, func(a, b engine.Snapshot) bool { return a.Name == b.Name })
}

func sameFailures(a, b *engine.Status) bool {
	return a.Error == b.Error && a.LastError == b.LastError && a.LastErrorAt.Equal(b.LastErrorAt) &&
		a.Failures == b.Failures && a.FailingSince.Equal(b.FailingSince) && a.NextAttempt.Equal(b.NextAttempt) &&
		a.Resource == b.Resource && sameValue(a.Trigger, b.Trigger) &&
		a.RecentRestarts == b.RecentRestarts && a.RestartsSince.Equal(b.RestartsSince)
}

func sameTotals(a, b *engine.Status) bool {
	return a.StartCount == b.StartCount && a.StartedAt.Equal(b.StartedAt) && a.StartTime == b.StartTime &&
		a.KillCount == b.KillCount && a.StopTime == b.StopTime && maps.Equal(a.Ends, b.Ends)
}

func sameValue[T comparable](a, b *T) bool { return a == b || (a != nil && b != nil && *a == *b) }
