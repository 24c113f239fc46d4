package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// Registry holds a program's providers, by name. It passes each call to
// the provider that Config.Type names.
type Registry map[string]Provider

// Validate calls [Provider.Validate].
func (r Registry) Validate(cfg Config, old *Config) error {
	p, err := r.find(cfg.Type)
	if err != nil {
		return err
	}
	return p.Validate(cfg, old)
}

// Open calls [Provider.Open].
func (r Registry) Open(ctx context.Context, cfg Config) (Cloud, error) {
	p, err := r.find(cfg.Type)
	if err != nil {
		return nil, err
	}
	return p.Open(ctx, cfg)
}

// Traits returns the named provider's traits, or the zero value if there is no such provider.
func (r Registry) Traits(name string) Traits {
	if p := r[name]; p != nil {
		return p.Traits()
	}
	return Traits{}
}

func (r Registry) find(name string) (Provider, error) {
	if p := r[name]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("the provider %q is not supported: this plenumd has %q", name, slices.Sorted(maps.Keys(r)))
}
