package apiserver

import (
	"context"
	"errors"
	"net/http"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// withQuorum serves only while the node is in touch with a majority. It refuses before a
// socket is opened, which is when every client goes on to its next address.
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

// caughtUp makes a call that sees all that any node has acknowledged. If the store fails it, a
// user is told why. An agent loses its connection, which it knows how to recover from.
func (c *connection) caughtUp(ctx context.Context, call func() (any, error)) (result any, err error) {
	if err = c.State.Store().Sync(ctx); err == nil {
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
