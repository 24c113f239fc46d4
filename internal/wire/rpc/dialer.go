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
	// fallbackDelay is how long an address has to answer before the next is tried as well.
	fallbackDelay = time.Second

	// unreachableTimeout is how long the other host may be unreachable before the connection is closed. The kernel
	// detects this, which costs far less than pinging so often.
	unreachableTimeout = 10 * time.Second
)

// Dialer returns a dialer whose connections break soon after the other host has vanished.
func Dialer() *net.Dialer {
	return &net.Dialer{
		Timeout: dialTimeout, Control: limitRetransmission,
		KeepAliveConfig: net.KeepAliveConfig{
			Enable: true, Idle: unreachableTimeout / 2, Interval: unreachableTimeout / 10, Count: 5,
		},
	}
}

// connect uses the first address that accepts a websocket. It tries the addresses in order, but an address that hangs
// delays the next by only fallbackDelay.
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
			won.Do(func() {
				c.socket, c.address = socket, address
				cancel()
			})
			if c.socket != socket {
				_ = socket.CloseNow()
			}
		})
		select {
		case <-failed:
			continue
		case <-time.After(fallbackDelay):
			continue
		case <-ctx.Done():
		}
		break
	}
	attempts.Wait()
	if c.socket != nil {
		return nil
	}
	// Prefer the error of a node that said why it cannot serve, over those of nodes that did not answer.
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, TryAgain) }); i >= 0 {
		return failures[i]
	}
	return errors.Join(failures...)
}
