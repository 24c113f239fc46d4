package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// UploadCharm adds a charm archive to the model, and returns the charm's URL there.
func (s *Session) UploadCharm(ctx context.Context, name string, archive io.Reader) (string, error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		return "", err
	}
	defer s.Report.Progress("uploading " + name).Stop()
	header := http.Header{"Content-Type": {"application/zip"}}
	body, err := conn.HTTP(Once(ctx, s, name), http.MethodPost, "/charms", header, archive)
	var uploaded params.CharmUpload
	if err == nil {
		defer body.Close()
		err = json.NewDecoder(body).Decode(&uploaded)
	}
	if err != nil {
		return "", fmt.Errorf("cannot upload the charm: %w", err)
	}
	return uploaded.URL, wrench.Step(ctx, "after-charm-upload")
}

// ResourceFile is a local file for one of a charm's resources.
type ResourceFile struct{ Name, Path, SHA384 string }

// UploadResource gives a file to an application. With a pending ID, the file takes effect only at the deploy
// or refresh that names that ID.
func (s *Session) UploadResource(ctx context.Context, app string, r ResourceFile, pendingID string) error {
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	file, err := os.Open(r.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	defer s.Report.Progress("uploading " + r.Path).Stop()
	path := fmt.Sprintf("/applications/%s/resources/%s?pendingid=%s",
		app, url.PathEscape(r.Name), url.QueryEscape(pendingID))
	header := http.Header{"Content-Type": {"application/octet-stream"}, params.ResourceHashHeader: {r.SHA384}}
	body, err := conn.HTTP(ctx, http.MethodPut, path, header, file)
	if err != nil {
		return fmt.Errorf("cannot upload resource %q: %w", r.Name, err)
	}
	body.Close()
	return wrench.Step(ctx, "after-resource-upload")
}

// UploadBinary stores an agent binary on the controller, and checks that it arrived intact.
func (s *Session) UploadBinary(ctx context.Context, path string) (stored binaries.File, err error) {
	file, err := os.Open(path)
	if err != nil {
		return stored, err
	}
	defer file.Close()
	conn, err := s.Connect(ctx)
	if err != nil {
		return stored, err
	}
	defer s.Report.Progress("uploading " + path).Stop()
	hash := sha256.New()
	body, err := conn.HTTP(ctx, http.MethodPost, "/binaries", nil, io.TeeReader(file, hash))
	if err != nil {
		return stored, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&stored); err != nil {
		return stored, err
	}
	if stored.SHA256 != hex.EncodeToString(hash.Sum(nil)) {
		return stored, fmt.Errorf("the controller's copy of %s has the wrong checksum; try again", path)
	}
	return stored, nil
}
