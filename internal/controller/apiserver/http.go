package apiserver

import (
	"errors"
	"net/http"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// handler serves a request from a caller who has logged in. It returns an error only if it has written nothing.
type handler func(w http.ResponseWriter, r *http.Request, session *facade.Session) error

// forUserOrAgent serves the user and the model's agents, who log in with Basic authentication.
func (s *server) forUserOrAgent(next handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tag, password, _ := r.BasicAuth()
		credentials := rpc.LoginParams{Tag: tag, Password: password, Nonce: r.Header.Get(rpc.NonceHeader)}
		session, err := s.login(r.Context(), r.RemoteAddr, r.PathValue("model"), credentials)
		if err == nil && session.Tag.Kind() == names.ApplicationTagKind { // the consumer of an offer
			err = &rpc.Error{Code: rpc.Unauthorized, Message: "permission denied"}
		}
		if err == nil {
			err = s.whileLoggedIn(w, r, session, next)
		}
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
		}
	})
}

// forUser serves only the user. While the controller has upgrade steps to run, it refuses uploads to a model.
func (s *server) forUser(next handler) http.Handler {
	return s.forUserOrAgent(func(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
		if session.Tag.Kind() != names.UserTagKind {
			return &rpc.Error{Code: rpc.Unauthorized, Message: "permission denied"}
		}
		if err := s.backend.CheckUpgraded(); err != nil && r.Method != http.MethodGet && session.Model != nil {
			return err
		}
		return next(w, r, session)
	})
}

func statusOf(err error) int {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge
	}
	if errors.Is(err, store.ErrUnavailable) {
		return http.StatusServiceUnavailable
	}
	switch rpc.ToError(err).Code {
	case rpc.Unauthorized, rpc.Dead, rpc.NotProvisioned:
		return http.StatusUnauthorized
	case rpc.NotFound, rpc.ModelNotFound:
		return http.StatusNotFound
	case rpc.TryAgain:
		return http.StatusTooManyRequests
	case "":
		return http.StatusInternalServerError
	default:
		return http.StatusBadRequest
	}
}

func (s *server) downloadBlob(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	sum := r.PathValue("sha256")
	check := func(v state.View) (rpc.None, error) { return rpc.None{}, v.CheckBlob(sum) }
	if _, err := state.Read(session.Model, check); err != nil {
		return err
	}
	if err := s.serveBlob(w, r, sum); err != nil {
		return err
	}
	if session.Tag.Kind() == names.UnitTagKind {
		s.noteFetched(r.Context(), session, sum)
	}
	return nil
}

func (s *server) serveBlob(w http.ResponseWriter, r *http.Request, sum string) error {
	file, err := s.Node.GetBlob(r.Context(), sum)
	if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}
