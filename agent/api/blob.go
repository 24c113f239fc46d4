package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// OpenBlob downloads a charm or resource of the model, by its SHA-256 in hex. If the connection breaks, OpenBlob or a
// later read fails with ErrConnectionLost.
func (c *Conn) OpenBlob(ctx context.Context, sha256 string) (io.ReadCloser, error) {
	body, err := c.client.HTTP(ctx, http.MethodGet, "/blobs/"+sha256, nil, nil)
	if err != nil {
		return nil, downloadError(err)
	}
	return download{body}, nil
}

type download struct{ io.ReadCloser }

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare EOF is the end
		err = downloadError(err)
	}
	return n, err
}

// downloadError wraps err in ErrConnectionLost, unless the controller refused for good or the caller cancelled.
func downloadError(err error) error {
	_, answered := errors.AsType[*rpc.Error](err)
	if (answered && !errors.Is(err, rpc.TryAgain)) || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrConnectionLost, err)
}
