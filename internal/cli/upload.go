package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// packedCharm is a valid charm, as an archive in a file that has no name.
type packedCharm struct {
	*charm.Charm
	archive *os.File
}

// packCharm returns a charm that the caller must close.
func packCharm(ctx context.Context, c console, path string) (packedCharm, error) {
	archive, err := os.CreateTemp("", "plenum-charm-")
	if err == nil {
		err = os.Remove(archive.Name()) // so that it goes however this process ends
	}
	if err != nil {
		return packedCharm{}, fmt.Errorf("cannot pack the charm: %w", err)
	}
	defer c.progress("packing " + path).stop()
	declared, err := charm.Pack(ctx, path, archive)
	if err != nil {
		return packedCharm{}, errors.Join(err, archive.Close())
	}
	return packedCharm{declared, archive}, nil
}

func (p packedCharm) close() { p.archive.Close() }

// options reads --config arguments, and checks them against the charm.
func (p packedCharm) options(c console, app string, args []string) (map[string]string, error) {
	values, err := c.readSettings(app, args)
	if err != nil {
		return nil, err
	}
	return p.Config.Check(values)
}

// upload returns the charm's URL in the model.
func (p packedCharm) upload(ctx context.Context, m *model) (string, error) {
	conn, err := m.connect(ctx)
	if err != nil {
		return "", err
	}
	defer m.progress("uploading " + p.Meta.Name).stop()
	header := http.Header{"Content-Type": {"application/zip"}}
	body, err := conn.HTTP(ctx, http.MethodPost, "/charms", header, io.NewSectionReader(p.archive, 0, charm.MaxArchiveSize))
	var uploaded params.CharmUpload
	if err == nil {
		defer body.Close()
		err = json.NewDecoder(body).Decode(&uploaded)
	}
	if err != nil {
		return "", fmt.Errorf("cannot upload the charm: %w", err)
	}
	return uploaded.URL, nil
}
