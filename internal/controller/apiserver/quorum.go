package apiserver

import (
	"context"
	"errors"
	"net/http"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// withQuorum serves only while the node can reach a majority of nodes. It refuses before the websocket is opened,
// because at that stage every client reacts by trying its next address.
func (s *server) withQuorum(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, done, err := s.Node.Admit(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		defer done()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// callAfterSync waits until this node has every write that any node has acknowledged, and then makes the call. If the
// store is unavailable, the user gets an error. An agent is disconnected instead, because agents know how to recover
// from a lost connection.
func (c *connection) callAfterSync(ctx context.Context, call func() (any, error)) (result any, err error) {
	err = c.State.Store().Sync(ctx)
	if err == nil {
		result, err = call()
	}
	if !errors.Is(err, store.ErrUnavailable) {
		return result, err
	}
	if session := c.session.Load(); session != nil && session.Tag.Kind() != names.UserTagKind {
		c.drop()
	}
	return nil, &rpc.Error{Code: rpc.TryAgain, Message: err.Error()}
}
