package apiserver

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const noteTimeout = 5 * time.Second

// noteFetched records which file of a resource a unit has. It is only for display, so a failure is only logged.
func (s *server) noteFetched(ctx context.Context, session *facade.Session, sum string) {
	unit := session.Self()
	isResource, err := state.Read(session.Model, func(v state.View) (bool, error) {
		return v.IsResource(unit, sum), nil
	})
	if isResource {
		// The unit hangs up as soon as it has the last byte.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteTimeout)
		defer cancel()
		err = session.Model.Change(ctx, func(t *state.Txn) error {
			t.SetFetched(unit, sum)
			return nil
		})
	}
	if err != nil {
		s.Logger.Debugf("cannot record that %s has fetched a resource: %v", unit, err)
	}
}

func (s *server) uploadResource(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	target := state.ResourceTarget{
		Application: r.PathValue("application"), Name: r.PathValue("name"), PendingID: r.URL.Query().Get("pendingid"),
	}
	check := func(v state.View) (rpc.None, error) { return rpc.None{}, v.CheckResourceTarget(target) }
	if _, err := state.Read(session.Model, check); err != nil {
		return err
	}

	var file state.ResourceFile
	hash := sha512.New384()
	body := io.TeeReader(limitedBody(w, r, state.MaxResourceSize), hash)
	sum, err := s.Node.PutBlob(r.Context(), body, func(_ io.ReaderAt, size int64) error {
		file.SHA384, file.Size = hash.Sum(nil), size
		if !strings.EqualFold(r.Header.Get(params.ResourceHashHeader), hex.EncodeToString(file.SHA384)) {
			return &rpc.Error{
				Code:    rpc.NotValid,
				Message: "the uploaded file does not match its " + params.ResourceHashHeader + " header",
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot store the file: %w", err)
	}
	file.SHA256 = sum
	err = session.Model.Change(r.Context(), func(t *state.Txn) error { return t.SetResource(target, file) })
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintln(w, "{}")
	return nil
}
