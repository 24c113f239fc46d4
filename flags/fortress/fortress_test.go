package fortress_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plenum-agents/plenum/flags/fortress"
)

var errVisited = errors.New("visited")

// visit tries for a second to make a visit of the given length.
func visit(f *fortress.Fortress, length time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return f.Visit(ctx, func(context.Context) error {
		<-time.After(length)
		return errVisited
	})
}

func want(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLockdownWaitsForGuestsAndKeepsNewOnesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fortress.New(t.Context())
		want(t, visit(f, 0), fortress.ErrAborted)
		want(t, f.Unlock(), nil)
		want(t, f.Unlock(), nil)

		began := time.Now()
		for range 3 {
			go func() { want(t, visit(f, time.Minute), errVisited) }()
		}
		synctest.Wait()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		want(t, f.Lockdown(impatient), fortress.ErrAborted)
		want(t, visit(f, 0), fortress.ErrAborted)

		want(t, f.Lockdown(t.Context()), nil)
		if took := time.Since(began); took != time.Minute {
			t.Errorf("three visits of a minute took %v", took)
		}
	})
}

func TestStoppingFortress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life, stop := context.WithCancel(t.Context())
		f := fortress.New(life)
		want(t, f.Unlock(), nil)
		want(t, f.Visit(t.Context(), func(ctx context.Context) error {
			stop()
			<-ctx.Done()
			return nil
		}), nil)

		want(t, visit(f, 0), fortress.ErrShutdown)
		want(t, f.Unlock(), fortress.ErrShutdown)
		want(t, f.Lockdown(t.Context()), fortress.ErrShutdown)
	})
}
