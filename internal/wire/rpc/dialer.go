package rpc

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const (
	// headStart is how long an address has to answer before the next is tried as well.
	headStart = time.Second

	// silence is how long the other host may be unreachable before a connection is given up.
	// The kernel finds that out, which costs far less than a ping this often would.
	silence = 10 * time.Second
)

// Dialer returns a dialer whose connections break soon after the other host has vanished.
func Dialer() *net.Dialer {
	return &net.Dialer{
		Timeout: dialTimeout, Control: limitRetransmission,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: silence / 2, Interval: silence / 10, Count: 5},
	}
}

// connect takes the first address that serves. It prefers them in order, but one that
// hangs does not hold up the others.
func (c *Client) connect(ctx context.Context) error {
	if len(c.target.Addresses) == 0 {
		return errors.New("no addresses are known")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var attempts sync.WaitGroup
	var won sync.Once
	failures := make([]error, len(c.target.Addresses))
	for i, address := range c.target.Addresses {
		failed := make(chan struct{})
		attempts.Go(func() {
			var socket *websocket.Conn
			if socket, failures[i] = c.stream(ctx, address, "/api"); failures[i] != nil {
				close(failed)
				return
			}
			if won.Do(func() { c.socket, c.address = socket, address; cancel() }); c.socket != socket {
				_ = socket.CloseNow()
			}
		})
		select {
		case <-failed:
			continue
		case <-time.After(headStart):
			continue
		case <-ctx.Done():
		}
		break
	}
	if attempts.Wait(); c.socket != nil {
		return nil
	}
	// A node that says why it does not serve tells more than those that are silent.
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, TryAgain) }); i >= 0 {
		return failures[i]
	}
	return errors.Join(failures...)
}
