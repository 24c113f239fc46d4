package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// Job is what the backup and the expiry need.
type Job struct {
	Settings *engine.Live[Settings]
	Store    *Store
}

// backUp archives the notes, and returns the path of the archive.
func backUp(_ context.Context, job Job) (string, error) {
	file, err := os.CreateTemp(job.Settings.Get().Backups, "notes-*.zip")
	if err != nil {
		return "", fmt.Errorf("cannot back up: %w", err)
	}
	if err := errors.Join(job.Store.Archive(file), file.Close()); err != nil {
		return "", errors.Join(fmt.Errorf("cannot back up: %w", err), os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// expire deletes old notes.
func (job Job) expire(context.Context) error {
	return job.Store.Expire(time.Now().Add(-job.Settings.Get().Keep))
}
