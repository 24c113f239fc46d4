// Package providertracker keeps a model's cloud open with the model's latest config.
package providertracker

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchProvider(ctx context.Context) iter.Seq2[provider.Config, error]
	Provider(ctx context.Context) (provider.Config, error)
}

// Config is what the worker needs.
type Config struct {
	API       API
	Providers provider.Registry
}

var errNoConfig = errors.New("the model has no provider config")

// Run passes a Tracker to ready once the cloud has been opened. If a later config cannot be used, the worker is
// degraded and keeps the last good cloud.
func Run(ctx context.Context, cfg Config, ready func(*Tracker)) error {
	t := &Tracker{cfg: cfg, last: make(chan opened, 1)}
	t.last <- opened{}
	offered := false
	for _, err := range cfg.API.WatchProvider(ctx) {
		if err != nil {
			return err
		}
		now, err := t.refresh(ctx)
		switch {
		case err != nil:
			return err
		case now.cloud == nil && !errors.Is(now.problem, errNoConfig):
			return now.problem // the engine retries, since the cloud may be down only briefly
		case now.cloud != nil && !offered:
			ready(t)
			offered = true
		}
		engine.SetHealth(ctx, now.problem)
	}
	return nil
}

// Tracker holds a model's cloud. It is safe for concurrent use.
type Tracker struct {
	cfg  Config
	last chan opened // also a lock: receive to acquire it, and send to release it
}

type opened struct {
	cloud   provider.Cloud
	config  provider.Config
	problem error // why the model's current config cannot be used, if it cannot
}

// Cloud returns the cloud, opened with the model's current config. If that config cannot be used, it returns the
// cloud of the last good config. Call it for each pass of work.
func (t *Tracker) Cloud(ctx context.Context) (provider.Cloud, error) {
	now, err := t.refresh(ctx)
	return now.cloud, err
}

// refresh reads the config from the controller, rather than relying on the watch. A worker that has seen a change
// to the model therefore never gets a cloud from before that change.
func (t *Tracker) refresh(ctx context.Context) (now opened, _ error) {
	select {
	case now = <-t.last:
		defer func() { t.last <- now }()
	case <-ctx.Done():
		return now, ctx.Err()
	}
	config, err := t.cfg.API.Provider(ctx)
	if err != nil {
		return now, err
	}
	cloud, problem := t.open(ctx, config, now)
	now.problem = problem
	if problem == nil {
		now.cloud, now.config = cloud, config
	}
	return now, nil
}

func (t *Tracker) open(ctx context.Context, config provider.Config, last opened) (provider.Cloud, error) {
	switch {
	case config.Type == "":
		return nil, errNoConfig
	case last.cloud == nil:
	case config.Type != last.config.Type:
		return nil, fmt.Errorf("the provider cannot change from %s to %s", last.config.Type, config.Type)
	case maps.Equal(config.Settings, last.config.Settings):
		return last.cloud, nil
	default:
		if err := t.cfg.Providers.Validate(config, &last.config); err != nil {
			return nil, fmt.Errorf("cannot use the changed provider config: %w", err)
		}
	}
	cloud, err := t.cfg.Providers.Open(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("cannot open the %s cloud: %w", config.Type, err)
	}
	return cloud, nil
}
