package uniter

import (
	"context"
	"errors"
	"fmt"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/process"
)

const (
	journalFile   = "journal.json"
	journalFormat = 1
)

// journal is what the next uniter must do if this one goes no further. While the
// charm's code runs, that is to kill it and commit its failure. Once it has ended,
// it is to commit what really happened.
type journal struct {
	Format  int         `json:"format"`
	Running *process.ID `json:"running,omitempty"`
	Commit  api.Commit  `json:"commit"`
}

func (u *uniter) writeJournal(running *process.ID, c api.Commit) error {
	if err := files.WriteJSON(u.path(journalFile), journal{Format: journalFormat, Running: running, Commit: c}); err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	return nil
}

func (u *uniter) clearJournal() error { return files.Remove(u.path(journalFile)) }

// commitDurably commits the outcome of the charm's code. If the controller cannot
// be reached, the next uniter does, and the code does not run again.
func (u *uniter) commitDurably(ctx context.Context, c api.Commit) error {
	if err := u.writeJournal(nil, c); err != nil {
		return err
	}
	if err := u.commit(ctx, c); err != nil {
		return err
	}
	return u.clearJournal()
}

// refused reports whether the controller will never take a commit.
func refused(err error) bool {
	return errors.Is(err, api.ErrNotValid) || errors.Is(err, api.ErrNotLeader)
}

// recover takes up where the last uniter left off.
func (u *uniter) recover(ctx context.Context) error {
	j, found, err := files.ReadJSON[journal](u.path(journalFile))
	if err != nil {
		return err
	}
	if j.Format > journalFormat {
		return fmt.Errorf("%s has format %d, and this build reads up to %d: run a newer plenumd", u.path(journalFile), j.Format, journalFormat)
	}
	if j.Running != nil {
		if err := j.Running.KillGroup(ctx); err != nil {
			return fmt.Errorf("cannot end the hook that was cut short: %w", err)
		}
	}

	progress, err := u.API.Progress(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the unit's progress: %w", err)
	}
	if err := u.adopt(progress); err != nil {
		return err
	}
	if found && j.Commit.Progress.Sequence == u.sequence+1 {
		// What was fit to commit then may not be now, through no fault of the charm's.
		if err := u.commit(ctx, j.Commit); refused(err) {
			u.logger.Warningf("a hook or action from before the restart did not take effect: %v", err)
		} else if err != nil {
			return err
		}
	}
	if err := u.clearJournal(); err != nil {
		return err
	}
	return u.findCharm()
}
