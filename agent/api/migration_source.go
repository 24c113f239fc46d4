package api

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/plenum-agents/plenum/agent/provider"
)

// SourceClient has the calls that a migration makes to the controller that the model leaves.
type SourceClient struct{ *Conn }

// MigrationSource returns the calls that move the model away.
func (c *Conn) MigrationSource() SourceClient { return SourceClient{c} }

// MigrationPlan is a migration with all that it takes to carry it out.
type MigrationPlan struct {
	Migration
	Model Candidate `json:"model"`

	// Password is that of the target's user. It is empty once there is nothing left to do there.
	Password string `json:"password,omitempty"`

	// Timeout is how long the agents have for their part in each phase.
	Timeout time.Duration `json:"timeout"`
}

// Candidate is what a controller needs to know to say whether it would take a model.
type Candidate struct {
	Version   string          `json:"version"` // of the source, which wrote the records
	Provider  provider.Config `json:"provider"`
	Instances []string        `json:"instances"`
}

// Plan reads the model's latest migration.
func (c SourceClient) Plan(ctx context.Context) (MigrationPlan, error) {
	return get(ctx, c.Conn, migrationSourcePlan)
}

// Reports is what the agents have said in the current phase. It names them as people do.
type Reports struct {
	Awaited  []string  `json:"awaited,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// WatchReports follows the agents' reports.
func (c SourceClient) WatchReports(ctx context.Context) iter.Seq2[Reports, error] {
	return watch(ctx, c.Conn, migrationSourceWatchReports)
}

// SetPhase moves the migration on. DONE replaces the model with a redirect.
func (c SourceClient) SetPhase(ctx context.Context, phase Phase) error {
	return send(ctx, c.Conn, migrationSourceSetPhase, phase)
}

// Abort moves the migration to ABORT, unless it has passed the commit point.
func (c SourceClient) Abort(ctx context.Context, reason string) error {
	return send(ctx, c.Conn, migrationSourceAbort, reason)
}

// Warn tells the user of trouble that does not abort the migration.
func (c SourceClient) Warn(ctx context.Context, warning string) error {
	return send(ctx, c.Conn, migrationSourceWarn, warning)
}

// ForgetTarget records that the target has nothing left of an aborted migration.
func (c SourceClient) ForgetTarget(ctx context.Context, id int) error {
	return send(ctx, c.Conn, migrationSourceForgetTarget, id)
}

// Batch is some of a model's records. Secrets in it are not encrypted.
type Batch struct {
	Revision Revision `json:"revision"`
	Records  []Record `json:"records"`

	// Blobs are the SHA-256s of the charms and resources that these records name.
	Blobs []string `json:"blobs,omitempty"`

	// Next is where the next batch begins. It is empty in the last.
	Next string `json:"next,omitempty"`
}

// Record is one of a model's records, which only a controller understands.
type Record struct {
	Kind  string          `json:"kind"`
	ID    string          `json:"id"`
	Value json.RawMessage `json:"value"`
}

// Export reads a batch of a frozen model's records. The first is from "".
func (c SourceClient) Export(ctx context.Context, from string) (Batch, error) {
	return migrationSourceExport.Call(ctx, c.client, from)
}

// OpenLog downloads the model's log.
func (c SourceClient) OpenLog(ctx context.Context) (io.ReadCloser, error) {
	body, err := c.client.HTTP(ctx, http.MethodGet, "/migration/log", nil, nil)
	if err != nil {
		return nil, downloadError(err)
	}
	return download{body}, nil
}
