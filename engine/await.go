package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Await blocks until the named manifolds are all started or finished. With no names
// it waits for every manifold that is installed now, gated ones included.
//
// It returns at once if a named manifold, or an input that it needs, has given up: the error
// then wraps the failed manifold's error. If ctx ends or the engine stops first, the error
// says why the manifolds are not started.
func (e *Engine) Await(ctx context.Context, names ...string) error {
	all := len(names) == 0
	if all {
		names = e.installed()
	}
	next := 0
	return e.waitFor(ctx, func() (bool, error) {
		var anyFailed bool
		next, anyFailed = e.firstAbsent(names, next, all)
		if next >= 0 && anyFailed {
			return false, e.Snapshot().gaveUp(names)
		}
		return next < 0, nil
	}, func() string { return e.Why(names[next]).String() })
}

// AwaitReady blocks until [Snapshot.Ready] is nil. Like [Engine.Await], it does not
// wait for a manifold that has given up.
func (e *Engine) AwaitReady(ctx context.Context) error {
	var notReady error
	return e.waitFor(ctx, func() (bool, error) {
		snap := e.Snapshot()
		if notReady = snap.Ready(); notReady == nil {
			return true, nil
		}
		for nested, name := range snap.notReady() {
			if err := nested.gaveUp([]string{name}); err != nil {
				return false, err
			}
		}
		return false, nil
	}, func() string { return notReady.Error() })
}

// waitFor calls check after each event, until it is done or fails. The error of a wait
// that is cut short ends with what explain returns.
func (e *Engine) waitFor(ctx context.Context, check func() (done bool, err error), explain func() string) error {
	for {
		changed := e.events.changed()
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("%w: %s", context.Cause(ctx), explain())
		case <-e.done:
			return fmt.Errorf("%w: %s", errors.Join(ErrShuttingDown, e.err), explain())
		}
	}
}

func (e *Engine) installed() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.nodes)), func(name string) bool {
		return e.nodes[name].spec == nil
	})
}

// firstAbsent returns the index of a name that is neither started nor finished, or -1.
// It looks first where the last search ended, which keeps a long Await linear.
func (e *Engine) firstAbsent(names []string, from int, skipUninstalled bool) (index int, anyFailed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range names {
		i = (from + i) % len(names)
		n := e.nodes[names[i]]
		switch installed := n != nil && n.spec != nil; {
		case !installed && skipUninstalled:
		case installed && (n.offer != nil || (n.state == Finished && !e.dying())):
		default:
			return i, e.failed > 0
		}
	}
	return -1, false
}

// gaveUp returns an error if a named manifold has failed for good, or needs an input that has.
func (s Snapshot) gaveUp(names []string) error {
	if s.State != Started {
		return nil // the caller reports the shutdown instead
	}
	for _, name := range names {
		if state := s.Manifolds[name].State; state != Failed && state != Missing {
			continue
		}
		if why := s.Why(name); why.Root().Status.State == Failed {
			return &textError{text: why.String(), wrapped: why.Root().Status.Err}
		}
	}
	return nil
}
