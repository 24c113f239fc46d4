package apicaller

import (
	"context"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// turnPeriod is how often the agents of a process, between them, try a controller that is away.
const turnPeriod = 200 * time.Millisecond

// Turns keeps the agents of one process from swamping a controller that is trying to start.
// Once one of them has failed they take turns to dial, and once one gets through they all do.
// The zero value is ready to use.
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
	defer engine.Note(ctx, "waiting for its turn to dial, after: "+o.cause.Error())()
	select {
	case <-o.turns.C:
	case <-o.over:
	case <-ctx.Done():
	}
}

// report takes the outcome of a dial, or the reason that a connection broke.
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
