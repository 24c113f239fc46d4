package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/plenum-agents/plenum/flags/gate"
)

// BackupConfig is what backUp needs.
type BackupConfig struct {
	Dir   string
	Store *Store
	Done  gate.Unlocker
}

// backUp archives the notes, opens the gate, and finishes.
func backUp(_ context.Context, cfg BackupConfig) error {
	file, err := os.CreateTemp(cfg.Dir, "notes-*.zip")
	if err != nil {
		return fmt.Errorf("cannot back up: %w", err)
	}
	if err := errors.Join(cfg.Store.Archive(file), file.Close()); err != nil {
		return errors.Join(fmt.Errorf("cannot back up: %w", err), os.Remove(file.Name()))
	}
	cfg.Done.Unlock()
	return nil
}

// ExpiryConfig is what expire needs.
type ExpiryConfig struct {
	Keep  time.Duration
	Store *Store
}

// expire deletes old notes, once a minute.
func expire(ctx context.Context, cfg ExpiryConfig) error {
	for {
		if err := cfg.Store.Expire(time.Now().Add(-cfg.Keep)); err != nil {
			return fmt.Errorf("cannot expire notes: %w", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Minute):
		}
	}
}
