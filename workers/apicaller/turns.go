package apicaller

import (
	"context"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// turnPeriod is the interval between dials, across all agents of a process, while the controller is down.
const turnPeriod = 200 * time.Millisecond

// maxYield limits how long an agent that has logged in waits for the others.
const maxYield = 5 * time.Second

// Turns limits how fast the agents of one process dial, so that they do not overload a controller that is starting.
// After one agent fails to connect, the agents take turns to dial. As soon as one connects, all may dial again, and
// they start their workers when all have done so. The zero value is ready to use.
type Turns struct {
	mu     sync.Mutex
	outage *outage // nil while the controller answers
}

type outage struct {
	cause error
	turns *time.Ticker
	over  chan struct{}

	dialling int           // the agents that have waited for a turn and not yet dialled; guarded by Turns.mu
	dialled  chan struct{} // closed by the last of them, if the outage is over
}

// await returns when the caller may dial, or ctx has ended. The caller must then call dialled.
//
// Starting an agent's workers takes several times the work of its login. So after an outage, dialled holds back an
// agent that has connected while others are still logging in, or their handshakes could time out.
func (t *Turns) await(ctx context.Context) (dialled func(connected bool)) {
	t.mu.Lock()
	o := t.outage
	if o != nil {
		o.dialling++
	}
	t.mu.Unlock()
	if o == nil {
		return func(bool) {}
	}
	note := "waiting for its turn to dial the controller, after the error: " + o.cause.Error()
	defer engine.NoteWait(ctx, controller, note)()
	select {
	case <-o.turns.C:
	case <-o.over:
	case <-ctx.Done():
	}
	return func(connected bool) {
		t.mu.Lock()
		o.dialling--
		if o.dialling == 0 && t.outage != o {
			close(o.dialled)
		}
		t.mu.Unlock()
		if connected {
			select {
			case <-o.dialled:
			case <-time.After(maxYield):
			case <-ctx.Done():
			}
		}
	}
}

// report records the result of a dial, or the reason that a connection broke. An error starts an outage, and nil
// ends it.
func (t *Turns) report(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err != nil && t.outage == nil:
		t.outage = &outage{
			cause: err, turns: time.NewTicker(turnPeriod), over: make(chan struct{}), dialled: make(chan struct{}),
		}
	case err == nil && t.outage != nil:
		close(t.outage.over)
		t.outage = nil
	}
}
