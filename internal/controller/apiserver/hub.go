package apiserver

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

// withOfflineHubs serves each model's offline hub over plain HTTP, and passes on only the requests that came over TLS.
//
// python-libjuju and the juju command ask a model's hub themselves, with no password and without trusting the
// controller's CA. So the hub's URL holds a token instead, which only a user who has logged in is told.
func (s *server) withOfflineHubs(secure http.Handler) http.Handler {
	plain := http.NewServeMux()
	plain.Handle("/hub/{model}/{token}/", withStallTimeout(stallTimeout, http.HandlerFunc(s.serveOfflineHub)))
	plain.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this port needs https", http.StatusBadRequest)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS != nil {
			secure.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Connection", "close") // nobody keeps a connection without logging in
		plain.ServeHTTP(w, r)
	})
}

// hubURL returns the URL of a model's offline hub, for a client that reached this node at host.
func (s *server) hubURL(host, modelUUID string) string {
	return "http://" + host + "/hub/" + modelUUID + "/" + s.hubToken(modelUUID)
}

// hubToken is derived from the node's password, so that a restart does not change it.
func (s *server) hubToken(modelUUID string) string {
	mac := hmac.New(sha256.New, []byte(s.Agent.Config().Password))
	mac.Write([]byte("offline hub of " + modelUUID))
	return fmt.Sprintf("%x", mac.Sum(nil)[:16])
}

func (s *server) serveOfflineHub(w http.ResponseWriter, r *http.Request) {
	uuid := r.PathValue("model")
	if !hmac.Equal([]byte(r.PathValue("token")), []byte(s.hubToken(uuid))) {
		http.NotFound(w, r)
		return
	}
	var dir string
	model, err := s.State.ModelToVisit(uuid)
	if err == nil {
		dir, err = state.Read(model, func(v state.View) (string, error) { return v.Hub(), nil })
	}
	if err != nil || !charmhub.IsDirectory(dir) {
		http.NotFound(w, r)
		return
	}
	charmhub.Handler(dir, s.backend.HubCache, s.hubURL(r.Host, uuid)).ServeHTTP(w, r)
}
