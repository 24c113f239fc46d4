package api

import (
	"context"
	"io"
	"iter"
	"net/http"
	"runtime"

	"github.com/plenum-agents/plenum/internal/host/binaries"
)

// Upgrade is the version that an agent should run.
type Upgrade struct {
	Version string `json:"version"`

	// Attempt increases whenever an operator starts an upgrade, or retries a failed one.
	Attempt int `json:"attempt"`
}

// UpgradeReport says that an agent's binaries and data are at a version, or why they are not.
type UpgradeReport struct {
	Version string `json:"version"`
	Failure string `json:"failure,omitempty"`
}

// WatchUpgrade watches the version that the agent should run.
func (c *Conn) WatchUpgrade(ctx context.Context) iter.Seq2[Upgrade, error] {
	return watch(ctx, c, agentWatchUpgrade)
}

// ReportUpgrade records how the agent's upgrade has ended.
func (c *Conn) ReportUpgrade(ctx context.Context, report UpgradeReport) error {
	return send(ctx, c, agentReportUpgrade, report)
}

// FetchBinaries downloads a version's plenumd and plenum-hook for this host into dir, and
// verifies them.
func (c *Conn) FetchBinaries(ctx context.Context, version, dir string) error {
	set, err := binaries.Describe(ctx, downloader{c}, version, runtime.GOARCH)
	if err != nil {
		return err
	}
	return binaries.Download(ctx, downloader{c}, set, dir)
}

// downloader makes HTTP requests, and reports a lost connection as ErrConnectionLost.
type downloader struct{ conn *Conn }

func (d downloader) HTTP(
	ctx context.Context, method, path string, header http.Header, body io.Reader,
) (io.ReadCloser, error) {
	content, err := d.conn.client.HTTP(ctx, method, path, header, body)
	if err != nil {
		return nil, downloadError(err)
	}
	return download{content}, nil
}
