package facade

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/controller/cluster"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

const (
	// renewalTime is how long a client has to renew a wait that timed out, before the model must be read afresh.
	renewalTime = 5 * time.Second

	// While much is awaited the end is far off, so a wait pauses between checks, and takes in many changes at once.
	pausePerObstacle = 100 * time.Microsecond
	maxPause         = 100 * time.Millisecond
)

// waiting is what a wait knows of its model.
type waiting struct {
	settler  *state.Settler
	presence *cluster.PresenceChanges
}

// pausedWait holds a session's wait between two calls. A client renews its call every second, to show progress.
type pausedWait struct{ atomic.Pointer[waiting] }

func (p *pausedWait) keep(w waiting) {
	p.Store(&w)
	time.AfterFunc(renewalTime, func() { p.CompareAndSwap(&w, nil) })
}

func wait(ctx context.Context, s *Session, args params.WaitArgs) (params.Settlement, error) {
	ctx, cancel := context.WithTimeout(ctx, args.Timeout)
	defer cancel()
	w := s.pausedWait.Swap(nil)
	if w == nil {
		w = &waiting{settler: state.NewSettler(s.connected), presence: s.Node.FollowPresence(s.Model.UUID)}
	}
	var extensions params.Settlement
	err := s.Model.Await(ctx, func(v state.View) (bool, error) {
		v.WakeOn(s.Node.NextPresence())
		v.WakeAt(time.Now().Add(renewalTime)) // an idle settler keeps other models' changes in memory
		w.settler.Update(v, w.presence.Take())
		// An extension's check may depend on more than the records, so it is run every time.
		extensions = params.Settlement{}
		s.State.AddExtensionObstacles(v, &extensions)

		failed, awaited := w.settler.Count()
		done := failed+len(extensions.Errors) > 0 || awaited+len(extensions.Awaited) == 0
		if !done {
			_ = sleep.For(ctx, min(time.Duration(awaited)*pausePerObstacle, maxPause)) // Await notices the end of ctx
		}
		return done, nil
	})
	found := w.settler.Settlement()
	found.Errors = append(found.Errors, extensions.Errors...)
	found.Awaited = append(found.Awaited, extensions.Awaited...)
	if errors.Is(err, context.DeadlineExceeded) {
		s.pausedWait.keep(*w)
		return found, nil
	}
	return found, err
}
