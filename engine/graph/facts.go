package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// This file works out the facts that the text, dot and mermaid formats show. Their own files lay them out.

func live(snap engine.Snapshot) bool { return !snap.Time.IsZero() }

// ordered returns the names of the manifolds, each after its inputs.
func ordered(snap engine.Snapshot) []string {
	depths := map[string]int{}
	var depth func(name string) int
	depth = func(name string) int {
		if _, known := depths[name]; !known {
			depths[name] = 0 // a graph that is only declared may have a cycle
			for _, input := range snap.Manifolds[name].Inputs {
				depths[name] = max(depths[name], depth(input)+1)
			}
		}
		return depths[name]
	}
	names := snap.Names()
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(depth(a), depth(b)) })
	return names
}

// condition is a manifold's state, with what a reader must know to judge it.
func condition(m engine.Status) string {
	switch {
	case m.Unresponsive:
		return "unresponsive"
	case m.Stuck:
		return "stuck " + string(m.State)
	case m.Gated:
		return "gated"
	case m.Degraded != "":
		return "degraded"
	default:
		return string(m.State)
	}
}

// facts returns what there is to say of a live manifold besides its condition, a line each.
func facts(snap engine.Snapshot, m engine.Status) (lines []string) {
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if m.Flag != nil {
		say("flag is %v", *m.Flag)
	}
	if len(m.Occupants) > 0 {
		say("occupied by %s", strings.Join(m.Occupants, ", "))
	}
	if m.Unresponsive {
		say("missed its heartbeat of %v", m.Policy.Heartbeat)
	}
	if m.WaitsFor != "" {
		say("waiting for %s to stop first", m.WaitsFor)
	}
	if m.BlockedBy != "" {
		say("waiting for %s", m.BlockedBy)
	} else {
		for _, activity := range m.Activities {
			say("%s (for %v)", activity.Text, between(activity.Since, snap.Time))
		}
	}
	if m.Degraded != "" {
		say("problem: %s", firstLine(m.Degraded))
	}
	if m.LastError != "" {
		streak := ""
		if m.Failures > 1 {
			streak = fmt.Sprintf(", %d in a row", m.Failures)
		}
		say("last error (%v ago%s): %s", between(m.LastErrorAt, snap.Time), streak, firstLine(m.LastError))
	}
	if !m.NextAttempt.IsZero() {
		say("next attempt in %v", between(snap.Time, m.NextAttempt))
	}
	return lines
}

// between returns the time from one moment to another, without the digits that mean nothing.
func between(from, to time.Time) time.Duration {
	d := max(to.Sub(from), 0)
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
