package controller

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/google/uuid"
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Create writes the files of a new controller into an empty directory.
func (d Dir) Create(request params.Bootstrap, providers provider.Registry) (made params.Bootstrapped, err error) {
	if err := d.checkEmpty(); err != nil {
		return made, err
	}
	// These settings are for the controller. The others are for its models.
	settings := maps.Clone(request.Settings)
	host, port, metricsAddress := settings["api-address"], settings["api-port"], settings["metrics-address"]
	delete(settings, "api-address")
	delete(settings, "api-port")
	delete(settings, "metrics-address")
	addresses, listen, err := apiAddresses(host, port, providers.Traits(request.Provider).Bridged)
	if err != nil {
		return made, err
	}

	password := rand.Text()
	seed := state.Seed{
		UUID: uuid.NewString(), Addresses: addresses, AgentHash: state.HashAgentPassword(password),
		Models: []params.ModelSummary{
			{Name: "controller", UUID: uuid.NewString()}, {Name: "default", UUID: uuid.NewString()},
		},
		Provider: request.Provider, Version: version.Current, Settings: settings,
	}
	if err := seed.Validate(providers); err != nil {
		return made, err
	}
	if err := seed.SetAdminPassword(request.AdminPassword); err != nil {
		return made, err
	}
	certs, err := pki.New(seed.UUID)
	if err != nil {
		return made, err
	}

	if _, err := agent.Create(string(d), agent.Config{
		Tag: names.NewControllerAgentTag("0"), ControllerUUID: seed.UUID, APIAddresses: seed.Addresses,
		CACert:   string(certs.CACert),
		Password: password, UpgradedTo: version.Current, LoggingConfig: "<root>=INFO",
		MetricsAddress: metricsAddress, APIListen: listen,
	}); err != nil {
		return made, err
	}
	made = params.Bootstrapped{
		UUID: seed.UUID, Addresses: seed.Addresses, CACert: string(certs.CACert), Models: seed.Models,
	}
	return made, errors.Join(
		files.WriteJSON(d.seedFile(), seed),
		files.WritePrivate(d.CertFile(), certs.Server),
		files.WritePrivate(d.path("ca.key"), certs.CAKey),
	)
}

func (d Dir) checkEmpty() error {
	if entries, _ := os.ReadDir(string(d)); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: %w", d, fs.ErrExist)
	}
	return nil
}

// DestroyClouds deletes everything that the providers have created for a stopped controller's models.
func DestroyClouds(ctx context.Context, cfg StateConfig) error {
	_, storeErr := os.Stat(cfg.Dir.path("store"))
	if _, seedErr := os.Stat(cfg.Dir.seedFile()); seedErr == nil || errors.Is(storeErr, fs.ErrNotExist) {
		return nil // the controller never ran a model
	}
	var configs []provider.Config
	var readErr error
	reading, done := context.WithCancel(ctx)
	defer done()
	err := RunState(reading, cfg, func(c *state.Controller) {
		defer done()
		configs, readErr = providerConfigs(ctx, c)
	})
	if errors.Is(err, context.Canceled) {
		err = ctx.Err()
	}
	if err := errors.Join(err, readErr); err != nil {
		return fmt.Errorf("cannot find the controller's machines: %w", err)
	}

	for _, config := range configs {
		cloud, err := cfg.Providers.Open(ctx, config)
		if err == nil {
			err = cloud.Destroy(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot destroy the machines of model %q: %w", config.ModelName, err)
		}
	}
	return nil
}

func providerConfigs(ctx context.Context, c *state.Controller) (configs []provider.Config, err error) {
	models, err := c.Models(ctx)
	if err != nil {
		return nil, err
	}
	for _, summary := range models {
		m, err := c.Model(summary.UUID)
		if err != nil {
			return nil, err
		}
		if migration, err := m.Migration(); err != nil {
			return nil, err
		} else if migration.Phase.HandedOver() {
			continue // its machines now belong to another controller
		}
		config, err := state.Read(m, state.View.ProviderConfig)
		if err != nil {
			return nil, err
		}
		configs = append(configs, config)
	}
	return configs, nil
}
