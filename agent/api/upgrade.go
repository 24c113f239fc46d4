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

	// Attempt grows whenever an operator asks for an upgrade, or for a failed one again.
	Attempt int `json:"attempt"`
}

// UpgradeReport says that an agent's binaries and data are at a version, or why they are not.
type UpgradeReport struct {
	Version string `json:"version"`
	Failure string `json:"failure,omitempty"`
}

// WatchUpgrade follows the version that the agent should run.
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

// downloader tells a lost connection from other failures.
type downloader struct{ conn *Conn }

func (d downloader) HTTP(ctx context.Context, method, path string, header http.Header, body io.Reader) (io.ReadCloser, error) {
	content, err := d.conn.client.HTTP(ctx, method, path, header, body)
	if err != nil {
		return nil, downloadError(err)
	}
	return download{content}, nil
}
