package remote

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/plenum-agents/plenum/agent/introspect"
)

// DialTimeout limits one login to a host.
const DialTimeout = 30 * time.Second

// Tunnel is a client of an agent on another host. Since a login is slow it keeps its
// connections, which end with the process. It makes new ones after the agent has restarted.
type Tunnel struct {
	Agent  Agent
	Client *introspect.Client

	spare chan net.Conn // the connection that Find made, until Client takes it
	info  atomic.Pointer[introspect.Info]
}

// NewTunnel returns a tunnel that has yet to connect.
func NewTunnel(a Agent) *Tunnel {
	t := &Tunnel{Agent: a, spare: make(chan net.Conn, 1)}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		select {
		case conn := <-t.spare:
			return conn, nil
		default:
			return t.dial(ctx)
		}
	}
	t.Client = introspect.NewClientOver(&http.Transport{DialContext: dial})
	return t
}

// Find returns the agent's details from the latest connection, and connects if there has been none. The
// error may be ErrUnreachable, ErrNotInstalled or introspect.ErrNotRunning.
func (t *Tunnel) Find(ctx context.Context) (introspect.Info, error) {
	if t.info.Load() == nil {
		conn, err := t.dial(ctx)
		if err != nil {
			return introspect.Info{}, err
		}
		select {
		case t.spare <- conn:
		default:
			conn.Close()
		}
	}
	return *t.info.Load(), nil
}

func (t *Tunnel) dial(ctx context.Context) (net.Conn, error) {
	timedOut := fmt.Errorf("%w %s: no answer within %v", ErrUnreachable, t.Agent.Host, DialTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, DialTimeout, timedOut)
	defer cancel()
	conn, info, err := t.Agent.dial(ctx)
	if err == nil {
		t.info.Store(&info)
	}
	return conn, err
}
