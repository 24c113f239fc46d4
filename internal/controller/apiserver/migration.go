package apiserver

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// These handlers carry the files of a migration: its blobs and its log.

const maxImportedLog = 256 << 20

func (s *server) importBlob(w http.ResponseWriter, r *http.Request, _ *facade.Session) error {
	body := limitedBody(w, r, state.MaxResourceSize)
	sum, err := s.Node.PutBlob(r.Context(), body, func(io.ReaderAt, int64) error { return nil })
	if err == nil && sum != r.PathValue("sha256") {
		err = fmt.Errorf("%w: the uploaded blob has the SHA-256 %s, which does not match its URL", rpc.BadRequest, sum)
	}
	return err
}

func (s *server) exportLog(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	if session.Tag.Kind() != names.ControllerAgentTagKind {
		return &rpc.Error{Code: rpc.Unauthorized, Message: "permission denied"}
	}
	if err := s.writeLog(r.Context(), w, session.Model.UUID); err != nil {
		s.Logger.Errorf("cannot export the log of model %s: %v", session.Model.UUID, err)
		panic(http.ErrAbortHandler) // so that the client does not take a partial download for a complete one
	}
	return nil
}

// writeLog writes all of a model's log, as lines of JSON.
func (s *server) writeLog(ctx context.Context, w io.Writer, model string) error {
	out := bufio.NewWriter(w)
	lines := json.NewEncoder(out)
	return s.Logs.Read(ctx, model,
		func(message params.LogMessage) error { return lines.Encode(message) },
		func() (bool, error) { return false, out.Flush() })
}

// importLog stores a migrated model's earlier log. It does nothing if the model has since been removed or moved.
func (s *server) importLog(w http.ResponseWriter, r *http.Request, _ *facade.Session) error {
	m, err := s.State.Model(r.PathValue("uuid"))
	if errors.Is(err, rpc.ModelNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if err := wrench.At(r.Context(), "migration-before-log"); err != nil {
		return err
	}
	if err := s.Logs.Prepend(m.UUID, limitedBody(w, r, maxImportedLog)); err != nil {
		return err
	}
	return wrench.At(r.Context(), "migration-after-log")
}
