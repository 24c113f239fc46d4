package apicaller

import (
	"context"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// turnPeriod is the interval between dials, across all agents of a process, while the controller is down.
const turnPeriod = 200 * time.Millisecond

// Turns limits how fast the agents of one process dial, so that they do not overload a controller that is starting.
// After one agent fails to connect, the agents take turns to dial. As soon as one connects, all may dial again. The
// zero value is ready to use.
type Turns struct {
	mu     sync.Mutex
	outage *outage // nil while the controller answers
}

type outage struct {
	cause error
	turns *time.Ticker
	over  chan struct{}
}

// await returns when the caller may dial, or ctx has ended.
func (t *Turns) await(ctx context.Context) {
	t.mu.Lock()
	o := t.outage
	t.mu.Unlock()
	if o == nil {
		return
	}
	note := "waiting for its turn to dial the controller, after the error: " + o.cause.Error()
	defer engine.NoteWait(ctx, controller, note)()
	select {
	case <-o.turns.C:
	case <-o.over:
	case <-ctx.Done():
	}
}

// report records the result of a dial, or the reason that a connection broke. An error starts an outage, and nil
// ends it.
func (t *Turns) report(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err != nil && t.outage == nil:
		t.outage = &outage{cause: err, turns: time.NewTicker(turnPeriod), over: make(chan struct{})}
	case err == nil && t.outage != nil:
		close(t.outage.over)
		t.outage = nil
	}
}
