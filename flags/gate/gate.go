// Package gate provides a latch that opens once, such as "the upgrade is done".
//
// One worker opens the gate. Others are housed by its [Flag], or wait on it
// themselves. Opening a gate restarts nothing: that is the flag's job.
package gate

import (
	"context"
	"sync"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags"
)

// Unlocker is the interface of a gate for the worker that opens it.
type Unlocker interface {
	// Unlock opens the gate for good. It may be called many times.
	Unlock()
}

// Waiter is the interface of a gate for the workers that wait for it.
type Waiter interface {
	// Unlocked returns a channel that is closed when the gate opens.
	Unlocked() <-chan struct{}

	// IsUnlocked reports whether the gate is open.
	IsUnlocked() bool
}

// Lock is a gate: an Unlocker and a Waiter.
type Lock struct {
	once sync.Once
	open chan struct{}
}

// NewLock returns a shut gate.
func NewLock() *Lock { return &Lock{open: make(chan struct{})} }

// Unlock is part of Unlocker.
func (l *Lock) Unlock() { l.once.Do(func() { close(l.open) }) }

// Unlocked is part of Waiter.
func (l *Lock) Unlocked() <-chan struct{} { return l.open }

// IsUnlocked is part of Waiter.
func (l *Lock) IsUnlocked() bool {
	select {
	case <-l.open:
		return true
	default:
		return false
	}
}

// Report is part of dependency.Reporter.
func (l *Lock) Report() map[string]any { return map[string]any{"open": l.IsUnlocked()} }

// Manifold offers a gate. A lock that is passed in keeps its state when the
// manifold restarts. If it is nil, each start makes a new, shut one.
func Manifold(key engine.Key[*Lock], lock *Lock) dependency.Manifold {
	if lock != nil {
		return engine.Value(key, lock)
	}
	return engine.Provide(key, engine.Fixed(struct{}{}), offerNewLock)
}

func offerNewLock(ctx context.Context, _ struct{}, ready func(*Lock)) error {
	ready(NewLock())
	<-ctx.Done()
	return nil
}

// Flag returns a flag that is true once the gate is open.
func Flag(key engine.Key[engine.Flag], gate engine.Key[*Lock]) dependency.Manifold {
	return flags.Manifold(key, gate.Awaits, func(ctx context.Context, lock *Lock, set func(bool)) error {
		set(lock.IsUnlocked())
		select {
		case <-lock.Unlocked():
			set(true)
		case <-ctx.Done():
		}
		return nil
	})
}
