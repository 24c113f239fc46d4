package controllertest

import (
	"fmt"
	"sync"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/store"
)

// ErrFault is the error of the step that a [Fault] has chosen. Like the store's own errors, it does not say
// whether the step took effect.
var ErrFault = fmt.Errorf("%w: injected fault", store.ErrUnavailable)

// Fault makes one step of a scenario fail. It is safe for concurrent use.
type Fault struct {
	after bool // the step takes effect before it fails

	mu        sync.Mutex
	remaining int // steps before the chosen step; negative once it has failed
	disarmed  bool
}

// AtEveryStep runs a scenario twice for each of its steps: with a fault before that step, and with one after.
// The last run has no fault. To repeat one case, name its subtest with -run, such as /step_7_after.
// With -short it tries only every fifth step.
func AtEveryStep(t *testing.T, scenario func(*testing.T, *Fault)) {
	const maxSteps = 500 // ends the search if -run skips the last run
	stride := 1
	if testing.Short() {
		stride = 5
	}
	for step := 0; step < maxSteps; step += stride {
		for _, when := range []string{"before", "after"} {
			fault, ran := &Fault{after: when == "after", remaining: step}, false
			passed := t.Run(fmt.Sprintf("step %d %s", step, when), func(t *testing.T) {
				ran = true
				scenario(t, fault)
			})
			switch {
			case !passed:
				return
			case ran && !fault.Fired() && step == 0:
				t.Fatal("the scenario has no steps")
			case ran && !fault.Fired():
				return
			}
		}
	}
}

// Step calls do as the scenario's next step.
func (f *Fault) Step(do func() error) error {
	f.mu.Lock()
	chosen := f.remaining == 0 && !f.disarmed
	if !f.disarmed {
		f.remaining--
	}
	f.mu.Unlock()
	if !chosen {
		return do()
	}
	if f.after {
		_ = do() // the caller must not learn the outcome
	}
	return ErrFault
}

// Disarm ends the part of the scenario that has steps, so that checks of its outcome do not fail.
func (f *Fault) Disarm() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.disarmed = true
}

// Fired reports whether the chosen step has been reached.
func (f *Fault) Fired() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.remaining < 0
}

// Inject makes each write to the controller's store a step, until the test ends.
func (c *Controller) Inject(f *Fault) {
	c.State.Store().Intercept(f.Step)
	c.t.Cleanup(func() { c.State.Store().Intercept(nil) })
}
