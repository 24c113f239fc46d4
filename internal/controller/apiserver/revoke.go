package apiserver

import (
	"context"
	"net/http"
	"sync"

	"github.com/plenum-agents/plenum/internal/controller/facade"
)

// endWithLogin calls end once a user's session is no longer valid, because the password has changed. That ends a
// session that only waits or downloads, and so makes no call that could be refused. The caller must call stop.
func (s *server) endWithLogin(session *facade.Session, end func()) (stop func()) {
	if session.User == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		if why := session.User.AwaitEnd(ctx); ctx.Err() == nil {
			s.Logger.Debugf("ending a session of the user: %v", why)
			end()
		}
	})
	return func() { cancel(); watching.Wait() }
}

// whileLoggedIn calls next, and cuts its request short if the caller's session ends.
func (s *server) whileLoggedIn(w http.ResponseWriter, r *http.Request, session *facade.Session, next handler) error {
	if session.User == nil {
		return next(w, r, session)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stop := s.endWithLogin(session, cancel)
	defer stop()
	return next(cancellableWriter{w, ctx}, r.WithContext(ctx), session)
}

// cancellableWriter fails once its context has ended, which stops a download in the middle of a file.
type cancellableWriter struct {
	http.ResponseWriter
	ctx context.Context
}

func (w cancellableWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(p)
}

// Unwrap lets a websocket take over the connection.
func (w cancellableWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
