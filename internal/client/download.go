package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller/backup"
)

// DownloadBackup saves a backup of the controller. The file appears at path only after it has been synced and verified.
func (s *Session) DownloadBackup(ctx context.Context, path string) error {
	token := rand.Text()
	if s.Attempt != nil {
		token = s.Attempt.Token // so that this run replaces the partial file of a run that was killed
	}
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	partial := filepath.Join(filepath.Dir(path), ".plenum-backup-"+token)
	if err := files.Remove(partial); err != nil {
		return err
	}
	temp, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()

	body, err := conn.HTTP(ctx, http.MethodGet, "/backup", nil, nil)
	if err == nil {
		defer body.Close()
		_, err = io.Copy(temp, body)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the controller closed the connection before the backup was complete; see its agent.log")
	}
	if err != nil {
		return err
	}
	saved, err := backup.Open(temp.Name())
	if err != nil {
		return err
	}
	saved.Close()
	if err := wrench.Step(ctx, "backup-downloaded"); err != nil {
		return err
	}
	if err := files.Rename(temp.Name(), path); err != nil {
		return err
	}
	return wrench.Step(ctx, "backup-named")
}

// DownloadBlob saves the model's charm or resource that has the given hash.
func (s *Session) DownloadBlob(ctx context.Context, sha256, path string) error {
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	defer s.Report.Progress("saving " + path).Stop()
	body, err := conn.HTTP(ctx, http.MethodGet, "/blobs/"+sha256, nil, nil)
	if err != nil {
		return fmt.Errorf("cannot download %s: %w", path, err)
	}
	defer body.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return files.Write(path, 0o600, func(file *os.File) error {
		if _, err := io.Copy(file, body); err != nil {
			return fmt.Errorf("cannot download %s: %w", path, err)
		}
		return nil
	})
}
