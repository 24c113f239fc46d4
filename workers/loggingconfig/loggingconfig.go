// Package loggingconfig keeps an agent's log levels equal to its model's logging-config.
package loggingconfig

import (
	"context"
	"fmt"
	"iter"
	"maps"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
)

// API is what the worker needs of the controller.
type API interface {
	WatchModel(ctx context.Context) iter.Seq2[api.Model, error]
	SetHandled(ctx context.Context, handled api.Handled) error
}

// Config is what [Run] needs.
type Config struct {
	API     API
	Logging *loggo.Context

	// Save records the config, so that the agent's next start can use it at once.
	Save func(config string) error
}

// Run applies and saves the model's logging config whenever the model changes.
func Run(ctx context.Context, cfg Config) error {
	for model, err := range cfg.API.WatchModel(ctx) {
		if err != nil {
			return fmt.Errorf("cannot watch the logging config: %w", err)
		}
		if err := apply(cfg.Logging, model.LoggingConfig); err != nil {
			return fmt.Errorf("cannot apply the logging config %q: %w", model.LoggingConfig, err)
		}
		if err := cfg.Save(model.LoggingConfig); err != nil {
			return fmt.Errorf("cannot save the logging config: %w", err)
		}
		if err := cfg.API.SetHandled(ctx, api.Handled{By: api.ByLoggingConfig, Revision: model.Revision}); err != nil {
			return fmt.Errorf("cannot report the logging config as applied: %w", err)
		}
	}
	return nil
}

// apply sets the levels in config, and resets the others, in one step. Resetting every level first would lose the
// messages logged before the levels were set again.
func apply(logging *loggo.Context, config string) error {
	wanted, err := loggo.ParseConfigString(config)
	if err != nil {
		return err
	}
	levels := logging.Config()
	for module := range levels {
		levels[module] = loggo.UNSPECIFIED
	}
	maps.Copy(levels, wanted)
	logging.ApplyConfig(levels)
	return nil
}
