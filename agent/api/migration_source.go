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

// MigrationPlan is a migration, with everything that is needed to carry it out.
type MigrationPlan struct {
	Migration
	Model Candidate `json:"model"`

	// Password is the password of the target's user. It is empty once the migration no longer needs the target.
	Password string `json:"password,omitempty"`

	// Timeout is how long the agents have to report in each phase.
	Timeout time.Duration `json:"timeout"`
}

// Candidate describes a model, so that a controller can check whether it could import the model.
type Candidate struct {
	Version   string          `json:"version"` // of the source, which wrote the records
	Provider  provider.Config `json:"provider"`
	Instances []string        `json:"instances"`

	// Source is the controller that the model leaves. The target asks it before a user ends the migration there.
	Source Controller `json:"source,omitzero"`

	Extensions []ExtensionFormat `json:"extensions,omitempty"`
}

// Plan reads the model's latest migration.
func (c SourceClient) Plan(ctx context.Context) (MigrationPlan, error) {
	return get(ctx, c.Conn, migrationSourcePlan)
}

// Reports sums up the agents' reports in the current phase. Its names are for display to the user.
type Reports struct {
	Awaited  []string  `json:"awaited,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// WatchReports watches the agents' reports.
func (c SourceClient) WatchReports(ctx context.Context) iter.Seq2[Reports, error] {
	return watch(ctx, c.Conn, migrationSourceWatchReports)
}

// SetPhase advances the migration. PhaseDone replaces the model with a redirect.
func (c SourceClient) SetPhase(ctx context.Context, phase Phase) error {
	return send(ctx, c.Conn, migrationSourceSetPhase, phase)
}

// Abort moves the migration to ABORT, unless it has passed the commit point.
func (c SourceClient) Abort(ctx context.Context, reason string) error {
	return send(ctx, c.Conn, migrationSourceAbort, reason)
}

// Warn tells the user of a problem that does not abort the migration.
func (c SourceClient) Warn(ctx context.Context, warning string) error {
	return send(ctx, c.Conn, migrationSourceWarn, warning)
}

// ForgetTarget records that the target has discarded the import of an aborted migration.
func (c SourceClient) ForgetTarget(ctx context.Context, id int) error {
	return send(ctx, c.Conn, migrationSourceForgetTarget, id)
}

// Batch is some of a model's records. Secrets in it are not encrypted.
type Batch struct {
	Revision Revision `json:"revision"`
	Records  []Record `json:"records"`

	// Blobs are the SHA-256s of the charms and resources that these records name.
	Blobs []string `json:"blobs,omitempty"`

	// Next is where the next batch begins. It is empty in the last batch.
	Next string `json:"next,omitempty"`
}

// Record is one of a model's records, which only a controller understands.
type Record struct {
	Kind  string          `json:"kind"`
	ID    string          `json:"id"`
	Value json.RawMessage `json:"value"`
}

// Export reads a batch of a frozen model's records. Pass "" for the first batch, and then the previous batch's Next.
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
