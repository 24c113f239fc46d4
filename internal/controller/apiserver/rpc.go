package apiserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// maxLoginSize limits the size of a message from a peer that has not logged in.
const maxLoginSize = 16 << 10

// connection is one RPC socket.
type connection struct {
	*server
	socket    *websocket.Conn
	peer      string
	host      string // as the peer named this node
	modelUUID string
	drop      func()
	deadline  *time.Timer // drops the connection unless it logs in

	loggingIn sync.Mutex
	attempts  int // the number of login attempts
	session   atomic.Pointer[facade.Session]
	leave     func()
}

func (s *server) serveRPC(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has already sent an error response
	}
	socket.SetReadLimit(maxLoginSize)
	s.connections.Inc()
	defer s.connections.Dec()

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	c := &connection{
		server: s, socket: socket, peer: r.RemoteAddr, host: r.Host, modelUUID: r.PathValue("model"), drop: cancel,
		deadline: time.AfterFunc(loginTimeout, cancel), leave: func() {},
	}
	defer c.deadline.Stop()
	err = rpc.Serve(ctx, socket, c.handle)
	c.leave()
	if c.session.Load() != nil {
		s.loggedIn.Dec()
	}
	s.Logger.Debugf("the connection from %s has ended: %v", r.RemoteAddr, err)
}

func (c *connection) handle(ctx context.Context, name rpc.Name, params json.RawMessage) (result any, err error) {
	defer func() {
		// A panic in one call must not crash the controller, which would end every other connection.
		if value := recover(); value != nil {
			c.Logger.Criticalf("%v panicked: %v\n%s", name, value, debug.Stack())
			err = fmt.Errorf("%v failed inside the controller; see its log", name)
		}
		if _, waits := errors.AsType[rpc.Later](err); waits {
			return
		}
		outcome := "ok"
		if err != nil && ctx.Err() == nil {
			outcome = "error"
		}
		c.calls.WithLabelValues(outcome).Inc()
	}()

	if name == rpc.Name(rpc.Login) {
		return c.callAfterSync(ctx, func() (any, error) { return c.logIn(ctx, params) })
	}
	session := c.session.Load()
	if session == nil {
		if redirect := c.redirect(); redirect != nil && name == rpc.Name(rpc.GetRedirectInfo) {
			return redirect.Info(), nil
		}
		return nil, &rpc.Error{Code: rpc.Unauthorized, Message: "not logged in"}
	}
	result, err = c.callAfterSync(ctx, func() (any, error) { return session.Call(ctx, name, params) })
	if errors.Is(err, rpc.ModelNotFound) && session.Self() != state.ModelAgent && c.redirect() != nil {
		c.drop() // so that the caller logs in again, and learns where the model has gone
	}
	return result, err
}

// redirect returns nil unless the connection's model has moved.
func (c *connection) redirect() *rpc.Redirect {
	_, err := c.State.ModelToVisit(c.modelUUID)
	redirect, _ := errors.AsType[*rpc.Redirect](err)
	return redirect
}

func (c *connection) logIn(ctx context.Context, params json.RawMessage) (result rpc.LoginResult, err error) {
	c.loggingIn.Lock()
	defer c.loggingIn.Unlock()
	if c.session.Load() != nil {
		return result, fmt.Errorf("%w: already logged in", rpc.BadRequest)
	}
	c.attempts++
	if c.attempts > maxFailedLogins {
		c.drop()
		return result, errors.New("too many failed logins")
	}
	var credentials rpc.LoginParams
	if err := json.Unmarshal(params, &credentials); err != nil {
		return result, fmt.Errorf("%w: cannot decode the login: %w", rpc.BadRequest, err)
	}
	session, err := c.login(ctx, c.peer, c.modelUUID, credentials)
	if err != nil {
		return result, err
	}
	if result, err = c.loginResult(session); err != nil {
		return result, err
	}

	if session.User != nil && session.Model != nil {
		session.HubURL = c.hubURL(c.host, session.Model.UUID)
	}

	c.deadline.Stop()
	c.socket.SetReadLimit(rpc.MaxMessageSize)
	leave, stopWatching := session.Join(), c.endWithLogin(session, c.drop)
	c.leave = func() { stopWatching(); leave() }
	c.session.Store(session)
	c.loggedIn.Inc()
	return result, nil
}
