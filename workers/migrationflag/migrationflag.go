// Package migrationflag provides a flag that is true while a model is not being migrated.
package migrationflag

import (
	"context"
	"iter"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchMigration(ctx context.Context) iter.Seq2[api.Migration, error]
}

// Config is what the worker needs.
type Config struct {
	API        API
	Registerer prometheus.Registerer
}

// Run calls set with true while no migration is under way. It is for flags.Manifold.
func Run(ctx context.Context, cfg Config, set func(inactive bool)) error {
	phase := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "plenum_migration_phase", Help: "1 for the phase of the model's migration that the agent last saw.",
	}, []string{"phase"})
	cfg.Registerer.MustRegister(phase)

	for migration, err := range cfg.API.WatchMigration(ctx) {
		if err != nil {
			return err
		}
		phase.Reset()
		phase.WithLabelValues(string(migration.Phase)).Set(1)
		set(migration.Phase.Inactive())
	}
	return nil
}
