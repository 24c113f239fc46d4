// Package fortress provides a lock with many guests and one guard.
//
// Guests run inside the fortress while it is open. The guard can lock it down,
// which keeps new guests out and returns once the last has left. Locking down
// never stops a guest, so a fortress is usually paired with a flag: the flag
// makes workers stop, and the fortress proves that they have.
package fortress

import (
	"context"
	"errors"
	"sync"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

var (
	// ErrAborted is returned, with the context's error, by a call whose context ended.
	ErrAborted = errors.New("fortress operation aborted")

	// ErrShutdown is returned by any call on a fortress that is stopping.
	ErrShutdown = errors.New("fortress is shutting down")
)

// abortedError is ErrAborted because of a context. It wraps only the context's error,
// so that the engine takes it for a clean stop.
type abortedError struct{ cause error }

func (e abortedError) Error() string        { return ErrAborted.Error() + ": " + e.cause.Error() }
func (e abortedError) Is(target error) bool { return target == ErrAborted }
func (e abortedError) Unwrap() error        { return e.cause }

// Guard is the interface of a fortress for its guard. Guests use an [engine.Guest].
type Guard interface {
	// Unlock admits visits. It returns at once, and may be called many times.
	Unlock() error

	// Lockdown refuses new visits at once, then waits for those in progress.
	// If ctx ends first, the fortress still stays closed to new ones.
	Lockdown(ctx context.Context) error
}

// Fortress is a Guard and an engine.Guest.
type Fortress struct {
	life context.Context

	mu      sync.Mutex
	open    bool
	visits  int
	changed chan struct{} // closed, and replaced, when open or visits changes
}

// New returns a locked fortress that shuts down when ctx ends.
func New(ctx context.Context) *Fortress {
	return &Fortress{life: ctx, changed: make(chan struct{})}
}

// Manifold offers a fortress. It starts locked, so a restart locks it again, and
// its worker ends only when every visit has.
func Manifold(key engine.Key[*Fortress]) dependency.Manifold {
	return engine.Provide(key, engine.Fixed(struct{}{}), run)
}

func run(ctx context.Context, _ struct{}, ready func(*Fortress)) error {
	f := New(ctx)
	ready(f)
	<-ctx.Done()
	for empty, changed := f.empty(); !empty; empty, changed = f.empty() {
		<-changed
	}
	return nil
}

// Unlock is part of Guard.
func (f *Fortress) Unlock() error { return f.setOpen(true) }

// Lockdown is part of Guard.
func (f *Fortress) Lockdown(ctx context.Context) error {
	if err := f.setOpen(false); err != nil {
		return err
	}
	return f.await(ctx, "waiting for the guests of a fortress to leave", f.empty)
}

// Visit is part of engine.Guest.
func (f *Fortress) Visit(ctx context.Context, fn func(context.Context) error) error {
	if err := f.await(ctx, "waiting for a locked fortress to open", f.enter); err != nil {
		return err
	}
	defer f.leave()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.life, cancel)()
	return fn(ctx)
}

// Report is part of dependency.Reporter.
func (f *Fortress) Report() map[string]any {
	f.mu.Lock()
	defer f.mu.Unlock()
	return map[string]any{"open": f.open, "guests": f.visits}
}

// await calls try until it succeeds. The caller is parked if the first call fails.
func (f *Fortress) await(ctx context.Context, reason string, try func() (bool, <-chan struct{})) error {
	ok, changed := try()
	if !ok {
		defer engine.Park(ctx, reason)()
	}
	for ; !ok; ok, changed = try() {
		select {
		case <-changed:
		case <-ctx.Done():
			return abortedError{ctx.Err()}
		case <-f.life.Done():
			return ErrShutdown
		}
	}
	return nil
}

func (f *Fortress) setOpen(open bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() != nil {
		return ErrShutdown
	}
	f.open = open
	f.notify()
	return nil
}

func (f *Fortress) enter() (entered bool, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.open || f.life.Err() != nil {
		return false, f.changed
	}
	f.visits++
	return true, nil
}

func (f *Fortress) leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.visits--
	f.notify()
}

func (f *Fortress) empty() (empty bool, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.visits == 0, f.changed
}

func (f *Fortress) notify() {
	close(f.changed)
	f.changed = make(chan struct{})
}
