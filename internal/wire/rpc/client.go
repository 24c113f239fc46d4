package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// pingPeriod is how often a client pings the controller, and how long it waits for the reply.
const pingPeriod = 30 * time.Second

// pingPhase makes all the clients in one process ping at the same moment, and different processes at different moments.
// Waking up costs a controller far more than answering a ping.
var pingPhase = rand.N(pingPeriod)

// ErrConnectionLost is the error of every call on a connection that has broken.
// The call may or may not have taken effect.
var ErrConnectionLost = errors.New("connection to the controller lost")

// Client is a logged-in connection. It is safe for concurrent use.
type Client struct {
	target  Target
	address string
	http    *http.Client
	socket  *websocket.Conn

	ctx    context.Context // cancelled when the connection ends, with the reason as its cause
	cancel context.CancelCauseFunc
	wg     sync.WaitGroup

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]chan reply
}

func (c *Client) start() {
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.pending = map[uint64]chan reply{}
	c.socket.SetReadLimit(MaxMessageSize)
	c.wg.Go(func() { c.fail(c.readReplies()) })
	c.wg.Go(func() { c.fail(c.ping()) })
}

func (c *Client) fail(cause error) {
	//nolint:errorlint // if the cause were wrapped, a cancelled read would look like the caller's own cancellation
	c.cancel(fmt.Errorf("%w: %v", ErrConnectionLost, cause))
}

// Close ends the connection and any calls on it.
func (c *Client) Close() {
	c.fail(errors.New("closed"))
	_ = c.socket.CloseNow()
	c.wg.Wait()
	c.http.CloseIdleConnections()
}

// Broken returns a channel that is closed when the connection has ended.
func (c *Client) Broken() <-chan struct{} { return c.ctx.Done() }

// Err returns why the connection ended, or nil.
func (c *Client) Err() error { return context.Cause(c.ctx) }

// Address returns the controller address that answered.
func (c *Client) Address() string { return c.address }

// Call calls a method and decodes its response into result. A failure that the
// controller reports is an [*Error].
func (c *Client) Call(ctx context.Context, name Name, params, result any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	body, err := json.Marshal(params)
	if err != nil {
		return fmt.Errorf("cannot encode the parameters of %v: %w", name, err)
	}
	if err := checkSize("the request", body); err != nil {
		return err
	}
	id, replied := c.addPending()
	defer c.removePending(id)
	c.send(name, request{ID: id, Object: ObjectID(ctx), Params: body, Once: OnceKey(ctx)})

	select {
	case <-ctx.Done():
		c.send(cancelCall, request{ID: id})
		return ctx.Err()
	case <-c.ctx.Done():
		return c.Err()
	case r := <-replied:
		if r.Code == Redirected && r.Redirect != nil {
			return r.Redirect.redirect()
		}
		if r.Error != "" {
			return &Error{Message: r.Error, Code: r.Code}
		}
		if err := json.Unmarshal(r.Response, result); err != nil {
			return fmt.Errorf("cannot decode the response to %v: %w", name, err)
		}
		return nil
	}
}

// send does not take the caller's context, because giving up halfway through a message would break the connection for
// every other caller. If the write hangs, the ping times out and ends it.
func (c *Client) send(name Name, req request) {
	req.Facade, req.Version, req.Method = name.Facade, name.Version, name.Method
	data, err := json.Marshal(req)
	if err == nil {
		err = c.socket.Write(c.ctx, websocket.MessageText, data)
	}
	if err != nil {
		c.fail(err)
	}
}

func (c *Client) addPending() (uint64, <-chan reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	replied := make(chan reply, 1)
	c.pending[c.lastID] = replied
	return c.lastID, replied
}

func (c *Client) removePending(id uint64) chan<- reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	replied := c.pending[id]
	delete(c.pending, id)
	return replied
}

func (c *Client) readReplies() error {
	for {
		_, data, err := c.socket.Read(c.ctx)
		if err != nil {
			return err
		}
		var r reply
		if err := json.Unmarshal(data, &r); err != nil {
			return err
		}
		if replied := c.removePending(r.ID); replied != nil {
			replied <- r
		}
	}
}

func (c *Client) ping() error {
	for {
		select {
		case <-c.ctx.Done():
			return nil
		case <-time.After(pingPeriod - (time.Duration(time.Now().UnixNano())+pingPhase)%pingPeriod):
		}
		ctx, cancel := context.WithTimeout(c.ctx, pingPeriod)
		err := c.socket.Ping(ctx)
		cancel()
		if err != nil {
			return err
		}
	}
}
