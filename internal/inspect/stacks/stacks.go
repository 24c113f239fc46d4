// Package stacks lists a process's goroutines, each with its manifold and how long it has been blocked.
package stacks

import (
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
	"strings"
	"sync"

	"github.com/plenum-agents/plenum/engine"
)

var (
	capturing sync.Mutex

	// heading matches the first line of a goroutine in a traceback.
	heading = regexp.MustCompile(
		`(?m)^(goroutine \d+) \[([^,\]]*?)(?:, (\d+) minutes)?(, [^{\]]*?)?(?: labels:(\{.*\}))?\]:$`)
)

// All returns every goroutine of the process.
func All() string {
	return heading.ReplaceAllStringFunc(traceback(), func(line string) string {
		parts := heading.FindStringSubmatch(line)
		goroutine, state, minutes, notes, labels := parts[1], parts[2], parts[3], parts[4], parts[5]
		switch {
		case minutes != "":
			state += ", blocked for at least " + minutes + " min"
		case state != "running" && state != "runnable":
			// The runtime starts a goroutine's clock at the next collection, which is at most
			// two minutes away, and counts whole minutes.
			state += ", blocked for under 3 min"
		}
		line = fmt.Sprintf("%s [%s%s]:", goroutine, state, notes)
		if labels != "" {
			line += "\n# labels: " + strings.ReplaceAll(labels, `": "`, `":"`)
		}
		return line
	})
}

// traceback is the only listing that has the time blocked. It has the profiler's labels,
// which name the manifold, only while GODEBUG asks for them.
func traceback() string {
	capturing.Lock()
	defer capturing.Unlock()
	// Setenv and Unsetenv fail only for a bad name, and a Builder cannot fail.
	if settings, isSet := os.LookupEnv("GODEBUG"); isSet {
		_ = os.Setenv("GODEBUG", settings+",tracebacklabels=1")
		defer func() { _ = os.Setenv("GODEBUG", settings) }()
	} else {
		_ = os.Setenv("GODEBUG", "tracebacklabels=1")
		defer func() { _ = os.Unsetenv("GODEBUG") }()
	}
	var text strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&text, 2)
	return text.String()
}

// Of returns the goroutines in all that belong to a manifold of snap, or to an engine nested in it.
func Of(all string, snap engine.Snapshot, manifold string) string {
	var nested []string
	for _, child := range snap.Manifolds[manifold].Engines {
		for inner := range child.Tree() {
			nested = append(nested, inner.Name)
		}
	}
	var out strings.Builder
	for stack := range strings.SplitSeq(all, "\n\n") {
		has := func(key, value string) bool { return strings.Contains(stack, fmt.Sprintf("%q:%+q", key, value)) }
		belongs := has("engine", snap.Name) && has("manifold", manifold)
		for _, name := range nested {
			belongs = belongs || has("engine", name)
		}
		if belongs {
			out.WriteString(strings.TrimSpace(stack) + "\n\n")
		}
	}
	return out.String()
}
