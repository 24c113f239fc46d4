package params

import (
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Migrations, on the socket of the controller that the model leaves.
var (
	// Migrate begins a migration and returns its ID. For one that is already under way to
	// the same controller it only returns the ID. It asks to try again while a hook runs.
	Migrate = rpc.Method[MigrateArgs, rpc.Box[int]]{Facade: "Plenum", Version: 1, Method: "Migrate"}

	// WatchMigration answers once the progress of a model, named by its UUID, no longer has the given digest.
	WatchMigration = rpc.Method[rpc.Box[string], rpc.Box[MigrationProgress]]{Facade: "Plenum", Version: 1, Method: "WatchMigration"}
)

// MigrateArgs says where a model is to go.
type MigrateArgs struct {
	ModelUUID string         `json:"model-uuid"`
	Target    api.Controller `json:"target"`
	Password  string         `json:"password"` // of the target's user

	// Timeout is how long the agents have for their part in each phase.
	Timeout time.Duration `json:"timeout"`

	// DryRun makes the checks of both controllers, and nothing more.
	DryRun bool `json:"dry-run"`
}

// MigrationProgress is a model's latest migration.
type MigrationProgress struct {
	ID       int         `json:"id"`
	Phases   []api.Phase `json:"phases"` // so far
	Awaited  []string    `json:"awaited,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`

	// Failure is why it was aborted. Leftover says that the target has yet to be cleared of it.
	Failure  string `json:"failure,omitempty"`
	Leftover bool   `json:"leftover,omitempty"`
}
