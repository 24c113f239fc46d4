package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const maxBinarySize = 1 << 30

// uploadBinary stores one program. A later call of UpgradeController refers to it by its SHA-256.
func (s *server) uploadBinary(w http.ResponseWriter, r *http.Request, _ *facade.Session) error {
	stored, err := s.storeBlob(r.Context(), limitedBody(w, r, maxBinarySize))
	if err != nil {
		return fmt.Errorf("cannot store the program: %w", err)
	}
	writeJSON(w, stored)
	return nil
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // this fails only if the client has disconnected
}

func (s *server) describeBinaries(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	set, err := s.requestedBinaries(r, session)
	if err != nil {
		return err
	}
	writeJSON(w, set)
	return nil
}

func (s *server) downloadBinary(w http.ResponseWriter, r *http.Request, session *facade.Session) error {
	set, err := s.requestedBinaries(r, session)
	if err != nil {
		return err
	}
	file, found := set.Files[r.PathValue("program")]
	if !found {
		return fmt.Errorf("program %q %w", r.PathValue("program"), rpc.NotFound)
	}
	return s.serveBlob(w, r, file.SHA256)
}

func (s *server) requestedBinaries(r *http.Request, session *facade.Session) (set binaries.Set, err error) {
	wanted := r.PathValue("version")
	if wanted == binaries.ModelVersion {
		wanted, err = state.Read(session.Model, func(v state.View) (string, error) {
			return v.Model().AgentVersion, nil
		})
		if err != nil {
			return set, err
		}
	}
	return s.findBinaries(r.Context(), wanted, r.PathValue("arch"))
}

// findBinaries returns the agent binaries of a version. It publishes the controller's own binaries only when they are
// first requested, because hashing them would slow every bootstrap.
func (s *server) findBinaries(ctx context.Context, wanted, arch string) (binaries.Set, error) {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	published, err := s.State.Binaries(wanted)
	if set, found := published[arch]; found || err != nil {
		return set, err
	}
	dir, exact := binaries.Find(s.Binaries, wanted)
	if !exact || !slices.Contains(binaries.Architectures(dir), arch) {
		return binaries.Set{}, &rpc.Error{Code: rpc.NotFound, Message: fmt.Sprintf(
			"the controller has no agent binaries of version %s for %s: "+
				"it looks for them in linux_%[2]s, beside the plenumd that it was bootstrapped or upgraded with",
			wanted, arch)}
	}

	set := binaries.Set{Version: wanted, Arch: arch, Files: map[string]binaries.File{}}
	for _, program := range binaries.Programs {
		if set.Files[program], err = s.storeFile(ctx, filepath.Join(binaries.Dir(dir, arch), program)); err != nil {
			return set, fmt.Errorf("cannot publish the agent binaries: %w", err)
		}
	}
	return set, s.State.PublishBinaries(ctx, set)
}

func (s *server) storeFile(ctx context.Context, path string) (stored binaries.File, err error) {
	file, err := os.Open(path)
	if err != nil {
		return stored, err
	}
	defer file.Close()
	return s.storeBlob(ctx, file)
}

func (s *server) storeBlob(ctx context.Context, content io.Reader) (stored binaries.File, err error) {
	stored.SHA256, err = s.Node.PutBlob(ctx, content, func(_ io.ReaderAt, size int64) error {
		stored.Size = size
		return nil
	})
	return stored, err
}
