package engine

import (
	"context"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
)

// label marks the calling goroutine, and all that it starts, as the run's. The
// labels also split CPU profiles by manifold. The worker's context has them too,
// so that pprof.Do adds to them.
func (r *run) label() {
	n := r.node
	if n.labels == nil {
		cfg := &r.engine.cfg
		values := context.Background()
		if cfg.Values != nil {
			values = context.WithoutCancel(cfg.Values)
		}
		n.labels = pprof.WithLabels(values, pprof.Labels("engine", cfg.Name, "manifold", n.name))
	}
	pprof.SetGoroutineLabels(n.labels)
}

// unlabel drops the labels that a goroutine inherited from whichever one started it.
func unlabel() { pprof.SetGoroutineLabels(context.Background()) }

// Stacks returns the stacks of the goroutines that the named manifold has started, and those of its
// nested engines, in the text format of the goroutine profile. It is empty if there are none.
func (e *Engine) Stacks(name string) string {
	var profile, out strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder cannot fail
	_, stacks, _ := strings.Cut(profile.String(), "\n")

	var nested []string
	for _, child := range e.Snapshot().Manifolds[name].Engines {
		for inner := range child.Tree() {
			nested = append(nested, inner.Name)
		}
	}
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		inEngine := func(name string) bool { return strings.Contains(stack, fmt.Sprintf(`"engine":%q`, name)) }
		own := inEngine(e.cfg.Name) && strings.Contains(stack, fmt.Sprintf(`"manifold":%q`, name))
		if own || slices.ContainsFunc(nested, inEngine) {
			out.WriteString(strings.TrimSpace(stack) + "\n\n")
		}
	}
	return out.String()
}
