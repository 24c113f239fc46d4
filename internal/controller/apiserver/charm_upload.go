package apiserver

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// charmURLHeader is where Juju's Go client reads the URL that its charm has been given.
const charmURLHeader = "Juju-Curl"

func (s *server) uploadCharm(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	uploaded, err := s.storeCharm(w, r, session, "")
	if err == nil {
		writeJSON(w, uploaded)
	}
	return err
}

// withModelTag serves a route whose path names the model by its tag, and not by its UUID.
func withModelTag(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.SetPathValue("model", strings.TrimPrefix(r.PathValue("model"), "model-"))
		next.ServeHTTP(w, r)
	})
}

// putCharm is uploadCharm as Juju's Go client asks for it. The object's name is NAME-HASH, with the start of the
// archive's SHA-256. That client shows the cause of a failure only if it is in JSON.
func (s *server) putCharm(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	object := r.PathValue("object")
	uploaded, err := s.storeCharm(w, r, session, object[strings.LastIndex(object, "-")+1:])
	if err == nil {
		w.Header().Set(charmURLHeader, uploaded.URL)
		writeJSON(w, uploaded)
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(statusOf(err))
	failure := rpc.ToError(err)
	_ = json.NewEncoder(w).Encode(struct { // a write fails only if the client has gone
		Message string   `json:"error"`
		Code    rpc.Code `json:"error-code,omitempty"`
	}{failure.Message, failure.Code})
	return nil
}

// storeCharm adds the charm in a request's body to the model, if the SHA-256 of the body starts with sumPrefix.
func (s *server) storeCharm(
	w http.ResponseWriter, r *http.Request, session *facade.Session, sumPrefix string,
) (params.CharmUpload, error) {
	var c *charm.Charm
	body := limitedBody(w, r, charm.MaxArchiveSize)
	sum, err := s.Node.PutBlob(r.Context(), body, func(archive io.ReaderAt, size int64) (err error) {
		if err := checkSumPrefix(io.NewSectionReader(archive, 0, size), sumPrefix); err != nil {
			return err
		}
		if c, err = charm.ReadArchive(archive, size); err != nil {
			return &rpc.Error{Code: rpc.NotValid, Message: err.Error()}
		}
		return nil
	})
	if err != nil {
		return params.CharmUpload{}, fmt.Errorf("cannot store the charm: %w", err)
	}
	key := r.Header.Get(rpc.OnceHeader)
	if key != "" {
		key += " " + sum
	}
	return state.ChangeOnce(r.Context(), session.Model, key, func(t *state.Txn) (params.CharmUpload, error) {
		return params.CharmUpload{URL: t.AddCharm(c, sum)}, nil
	})
}

func checkSumPrefix(archive io.Reader, prefix string) error {
	if prefix == "" {
		return nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, archive); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); !strings.HasPrefix(sum, prefix) {
		return fmt.Errorf("the archive is %w: its SHA-256 %s does not start with %q", rpc.NotValid, sum, prefix)
	}
	return nil
}
