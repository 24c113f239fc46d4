package apiserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// downloadBackup snapshots the records first. A blob or a key is on disk before any record that refers to it, so the
// controller can keep running during a backup.
func (s *server) downloadBackup(w http.ResponseWriter, r *http.Request, _ *facade.Session) error {
	b, err := s.State.Backup()
	if err != nil {
		return err
	}
	for _, sum := range b.Blobs { // check them now, while an error response can still be sent
		if err := s.Node.CheckBlob(r.Context(), sum); err != nil {
			return fmt.Errorf("cannot make a backup, because a charm, resource or binary is lost or damaged: %w; "+
				"upload the same file again, or copy blobs/%s from an earlier backup", err, sum)
		}
	}
	w.Header().Set("Content-Type", "application/zip")
	if err := s.writeBackup(r.Context(), backup.NewWriter(w), b); err != nil {
		s.Logger.Errorf("the backup for %s has failed: %v", r.RemoteAddr, err)
		panic(http.ErrAbortHandler) // so that the client does not take a partial download for a complete one
	}
	return nil
}

func (s *server) writeBackup(ctx context.Context, out *backup.Writer, b state.Backup) error {
	if err := out.Add(backup.Records, b.Records.Write); err != nil {
		return err
	}
	for _, name := range backup.Files {
		file, err := os.Open(filepath.Join(s.Agent.Dir(), name))
		if errors.Is(err, fs.ErrNotExist) && name == backup.VaultKey {
			continue // no secret has ever been stored
		}
		if err == nil {
			err = addFile(out, backup.FilesDir+name, file)
		}
		if err != nil {
			return err
		}
	}
	for _, sum := range b.Blobs {
		blob, err := s.Node.GetBlob(ctx, sum)
		if err == nil {
			err = addFile(out, backup.BlobsDir+sum, blob)
		}
		if err != nil {
			return err
		}
	}
	for _, m := range b.Models {
		writeLog := func(w io.Writer) error { return s.writeLog(ctx, w, m.UUID) }
		if err := out.Add(backup.LogsDir+m.UUID, writeLog); err != nil {
			return err
		}
	}
	return out.Finish(backup.Manifest{
		Version: version.Current, Cloud: b.Cloud, Settings: b.Settings,
		Controller: params.Bootstrapped{
			UUID: b.UUID, Addresses: b.Addresses, CACert: s.backend.CACert, Models: b.Models,
		},
	})
}

// addFile copies a file into the backup, and closes the file.
func addFile(out *backup.Writer, name string, file *os.File) error {
	defer file.Close()
	return out.Add(name, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
