package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/httpserver"
)

// Settings is what the settings file says.
type Settings struct {
	Listen  string        `json:"listen"`
	Notes   string        `json:"notes"`   // a directory
	Backups string        `json:"backups"` // a directory
	Keep    time.Duration `json:"-"`
}

func (s Settings) address() httpserver.Config { return httpserver.Config{Address: s.Listen} }

// watchSettings publishes the file's settings, and reads them again every second.
func watchSettings(ctx context.Context, path string, publish func(Settings)) error {
	first, err := readSettings(path)
	if err != nil {
		return err
	}
	publish(first)

	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		latest, err := readSettings(path)
		engine.SetHealth(ctx, err) // a bad edit shows, and the old settings stay
		if err == nil {
			publish(latest)
		}
	}
}

func readSettings(path string) (Settings, error) {
	var file struct {
		Settings
		Keep string `json:"keep"`
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return Settings{}, fmt.Errorf("cannot read %s: %w", path, err)
	}
	s := file.Settings
	if s.Listen == "" || s.Notes == "" || s.Backups == "" {
		return Settings{}, fmt.Errorf("cannot use %s: it must set listen, notes and backups", path)
	}
	if s.Keep, err = time.ParseDuration(file.Keep); err != nil || s.Keep <= 0 {
		return Settings{}, fmt.Errorf("cannot use %s: keep is %q, and must be a duration such as 24h", path, file.Keep)
	}
	return s, nil
}
