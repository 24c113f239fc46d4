package params

import (
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Migrations, on the socket of the controller that the model leaves.
var (
	// Migrate begins a migration and returns its ID. If a migration to the same controller is already under way, it
	// returns that migration's ID, as it does if the model has already moved there. It fails with TryAgain while a hook
	// is running, or while an earlier migration is being aborted.
	Migrate = rpc.Method[MigrateArgs, rpc.Box[int]]{Facade: "Plenum", Version: 1, Method: "Migrate"}

	// WatchMigration takes a model's UUID, and replies once the progress differs from the given digest.
	WatchMigration = rpc.Method[rpc.Box[string], rpc.Box[MigrationProgress]]{
		Facade: "Plenum", Version: 1, Method: "WatchMigration",
	}
)

// Migrations, on the socket of the controller that the model goes to. CompleteArrival and DiscardArrival are for a
// migration whose source is lost, and are safe to repeat.
var (
	ListArrivals    = rpc.Method[rpc.None, Arrivals]{Facade: "Plenum", Version: 1, Method: "ListArrivals"}
	CompleteArrival = rpc.Method[api.Arrival, rpc.None]{Facade: "Plenum", Version: 1, Method: "CompleteArrival"}
	DiscardArrival  = rpc.Method[api.Arrival, rpc.None]{Facade: "Plenum", Version: 1, Method: "DiscardArrival"}
)

// Arrivals are the models that are being migrated to a controller, and that it does not run yet.
type Arrivals struct {
	Models []ArrivingModel `json:"models"`
}

// ArrivingModel is a model that its source has not handed over yet.
type ArrivingModel struct {
	api.Arrival
	Name   string         `json:"name"`
	Source api.Controller `json:"source,omitzero"`  // a source of the first release leaves it out
	Whole  bool           `json:"whole"`            // all its records have arrived
	Counts []ModelCount   `json:"counts,omitempty"` // set once it is whole
}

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
