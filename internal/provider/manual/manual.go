// Package manual is the provider whose machines are existing hosts. It starts and stops
// nothing: an operator enrols each host, and its agent uninstalls itself when the machine is dead.
package manual

import (
	"context"
	"errors"

	"github.com/plenum-agents/plenum/agent/provider"
)

// Provider is the manual provider.
type Provider struct{}

// Validate is part of provider.Provider. There are no settings to check.
func (Provider) Validate(provider.Config, *provider.Config) error { return nil }

// Traits is part of provider.Provider.
func (Provider) Traits() provider.Traits {
	return provider.Traits{Manual: true, UnsupportedConstraints: []string{"cpu-power", "instance-type", "tags"}}
}

// Open is part of provider.Provider.
func (Provider) Open(context.Context, provider.Config) (provider.Cloud, error) { return cloud{}, nil }

// cloud has no instances: the provider does not list or stop enrolled hosts.
type cloud struct{}

func (cloud) Instances(context.Context) ([]provider.Instance, error) { return nil, nil }
func (cloud) StopInstance(context.Context, string) error             { return nil }
func (cloud) Destroy(context.Context) error                          { return nil }

func (cloud) StartInstance(context.Context, provider.StartParams) (provider.Instance, error) {
	return provider.Instance{}, errors.New("the manual provider cannot start instances: " +
		"enrol a host with add-machine ssh:[USER@]HOST")
}
