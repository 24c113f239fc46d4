package params

import (
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Migrations, on the socket of the controller that the model leaves.
var (
	// Migrate begins a migration and returns its ID. If a migration to the same controller is already under way, it
	// returns that migration's ID. It fails with TryAgain while a hook is running.
	Migrate = rpc.Method[MigrateArgs, rpc.Box[int]]{Facade: "Plenum", Version: 1, Method: "Migrate"}

	// WatchMigration takes a model's UUID, and replies once the progress differs from the given digest.
	WatchMigration = rpc.Method[rpc.Box[string], rpc.Box[MigrationProgress]]{
		Facade: "Plenum", Version: 1, Method: "WatchMigration",
	}
)

// MigrateArgs says where a model is to go.
type MigrateArgs struct {
	ModelUUID string         `json:"model-uuid"`
	Target    api.Controller `json:"target"`
	Password  string         `json:"password"` // of the target's user

	// Timeout is how long the agents have to report in each phase.
	Timeout time.Duration `json:"timeout"`

	// DryRun runs the checks on both controllers, and changes nothing.
	DryRun bool `json:"dry-run"`
}

// MigrationProgress is a model's latest migration.
type MigrationProgress struct {
	ID       int         `json:"id"`
	Phases   []api.Phase `json:"phases"` // so far
	Awaited  []string    `json:"awaited,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`

	// Failure is why the migration was aborted. Leftover says that the target may still hold the partial import.
	Failure  string `json:"failure,omitempty"`
	Leftover bool   `json:"leftover,omitempty"`
}
