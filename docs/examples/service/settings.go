package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/childprocess"
	"github.com/plenum-agents/plenum/workers/httpserver"
)

// Settings is what the settings file says.
type Settings struct {
	Greeting   string            `json:"greeting"`
	Listen     string            `json:"listen"`
	Database   DatabaseSettings  `json:"database"`
	Lease      string            `json:"lease"`      // a file that all copies of the service share
	Deliveries string            `json:"deliveries"` // the file that orders are delivered to
	Tenants    map[string]Tenant `json:"tenants"`
	Sidecar    []string          `json:"sidecar"` // a command to run beside the service
}

func (s Settings) database() DatabaseSettings   { return s.Database }
func (s Settings) address() httpserver.Config   { return httpserver.Config{Address: s.Listen} }
func (s Settings) leaseFile() string            { return s.Lease }
func (s Settings) sidecar() childprocess.Config { return childprocess.Config{Command: s.Sidecar} }
func (s Settings) tenants() map[string]Tenant   { return s.Tenants }

// Source says where the settings are, and when to read them again.
type Source struct {
	Path   string
	Reload <-chan os.Signal
}

// watchSettings publishes the settings at first and at each reload.
func watchSettings(ctx context.Context, source Source, publish func(Settings)) error {
	first, err := readSettings(source.Path)
	if err != nil {
		return err
	}
	publish(first)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-source.Reload:
		}
		latest, err := readSettings(source.Path)
		engine.SetHealth(ctx, err) // a bad edit shows, and the old settings stay
		if err == nil {
			publish(latest)
		}
	}
}

func readSettings(path string) (Settings, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Settings{}, fmt.Errorf("cannot read the settings: %w", err)
	}
	var s Settings
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return Settings{}, fmt.Errorf("cannot read %s: %w", path, err)
	}
	if s.Listen == "" || s.Database.Path == "" || s.Lease == "" || s.Deliveries == "" || len(s.Sidecar) == 0 {
		return Settings{}, fmt.Errorf("%s must set listen, database.path, lease, deliveries and sidecar", path)
	}
	return s, nil
}
