package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/plenum-agents/plenum/internal/charm"
)

// packedCharm is a validated charm, and its archive in an unlinked temporary file.
type packedCharm struct {
	*charm.Charm
	archive *os.File
}

// packCharm returns a charm that the caller must close.
func packCharm(ctx context.Context, m *session, path string) (packedCharm, error) {
	return packWith(ctx, m.console, path, charm.Packer{FetchLibrary: m.fetchLibrary})
}

// packWith packs a charm, and shows the packer's messages.
func packWith(ctx context.Context, c console, path string, packer charm.Packer) (packedCharm, error) {
	archive, err := os.CreateTemp("", "plenum-charm-")
	if err == nil {
		err = os.Remove(archive.Name()) // so that nothing is left, however this process ends
	}
	if err != nil {
		return packedCharm{}, fmt.Errorf("cannot pack the charm: %w", err)
	}
	// Messages wait until the progress line is gone.
	var messages []string
	progress := c.Progress("packing " + path)
	packer.Warnf = func(format string, args ...any) {
		messages = append(messages, "WARNING "+fmt.Sprintf(format, args...))
	}
	packer.Infof = func(format string, args ...any) {
		messages = append(messages, fmt.Sprintf(format, args...))
		progress.Set(fmt.Sprintf(format, args...))
	}
	declared, err := packer.Pack(ctx, path, archive)
	progress.Stop()
	for _, message := range messages {
		c.Infof("%s", message)
	}
	if err != nil {
		return packedCharm{}, errors.Join(err, archive.Close())
	}
	for _, warning := range declared.Warnings {
		c.Warnf("%s", warning)
	}
	return packedCharm{declared, archive}, nil
}

func (p packedCharm) close() { p.archive.Close() }

// upload adds the charm to the model, and returns its URL there.
func (p packedCharm) upload(ctx context.Context, m *session) (string, error) {
	return m.UploadCharm(ctx, p.Meta.Name, io.NewSectionReader(p.archive, 0, charm.MaxArchiveSize))
}
