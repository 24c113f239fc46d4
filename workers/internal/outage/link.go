package outage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// The delays between tries to reach the controller.
const (
	firstDelay = 100 * time.Millisecond
	maxDelay   = 5 * time.Second
)

// Link makes calls that wait for the controller, instead of failing while it is away. A worker that is still running a
// charm's code cannot be restarted with the agent's next connection, so the link logs in by itself.
//
// It is not safe for concurrent use. The caller must Close it.
type Link struct {
	agent *agent.Agent
	conn  *api.Conn // nil once it is known to be lost
	own   bool      // the link has dialled conn
}

// NewLink returns a link that uses conn until that is lost. If conn is nil, the first call logs in.
func NewLink(a *agent.Agent, conn *api.Conn) *Link { return &Link{agent: a, conn: conn} }

// Close ends any connection that the link has made.
func (l *Link) Close() {
	if l.own {
		l.conn.Close()
	}
	l.conn, l.own = nil, false
}

// Do repeats call until the controller answers, or ctx ends. A call whose reply was lost is repeated too, so it must be
// safe to repeat.
func (l *Link) Do(ctx context.Context, call func(*api.Conn) error) error {
	answered, err := l.try(ctx, call)
	if answered {
		return err
	}
	defer engine.Note(ctx, "waiting for the controller, after: "+err.Error())()
	for delay := firstDelay; !answered; delay = min(2*delay, maxDelay) {
		if err := sleep.For(ctx, delay); err != nil {
			return fmt.Errorf("gave up waiting for the controller: %w", err)
		}
		answered, err = l.try(ctx, call)
	}
	return err
}

// try calls once, and first logs in if it must. It reports whether its error, or the lack of one, is final.
func (l *Link) try(ctx context.Context, call func(*api.Conn) error) (answered bool, err error) {
	if l.conn == nil {
		saved := l.agent.Config()
		l.conn, err = api.Dial(ctx, api.Info{
			Addresses: saved.Reachable(saved.APIAddresses), CACert: saved.CACert, ModelUUID: saved.ModelUUID,
			Tag: saved.Tag, Password: saved.Password,
		})
		if err != nil {
			return errors.Is(err, api.ErrDead), err // as for the agent itself, any other refusal may pass
		}
		l.own = true
	}
	err = call(l.conn)
	if errors.Is(err, api.ErrConnectionLost) {
		l.Close()
		return false, err
	}
	return true, err
}
