package uniter

import (
	"context"
	"errors"
	"fmt"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/process"
)

const (
	journalFile   = "journal.json"
	journalFormat = 2
)

// journal records what the next uniter must do if this uniter dies. While the charm's code is running, the next uniter
// must kill it and commit a failure. Once the code has ended, the next uniter must commit its real outcome.
type journal struct {
	Format  int         `json:"format"`
	Running *process.ID `json:"running,omitempty"`

	// Sealed is the encrypted commit. Format 1 has the plain Commit instead, which recover also fills in from Sealed.
	Sealed []byte     `json:"sealed,omitempty"`
	Commit api.Commit `json:"commit,omitzero"`
}

func (u *uniter) writeJournal(running *process.ID, c api.Commit) error {
	sealed, err := u.seal(c)
	if err != nil {
		return fmt.Errorf("cannot encrypt the journal: %w", err)
	}
	j := journal{Format: journalFormat, Running: running, Sealed: sealed}
	if err := files.AppendToSeries(u.path(journalFile), j); err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	return nil
}

func (u *uniter) clearJournal() error { return files.ClearSeries(u.path(journalFile)) }

// commitDurably commits the outcome of the charm's code. If the controller cannot be reached, the next uniter commits
// it from the journal, and the code does not run again.
func (u *uniter) commitDurably(ctx context.Context, c api.Commit) error {
	if err := u.writeJournal(nil, c); err != nil {
		return err
	}
	if err := u.commit(ctx, c); err != nil {
		return err
	}
	return u.clearJournal()
}

// isRefused reports whether the controller has refused a commit for good, so that a retry cannot succeed.
func isRefused(err error) bool {
	return errors.Is(err, api.ErrNotValid) || errors.Is(err, api.ErrNotLeader)
}

// recover loads the unit's progress, and carries out any journal that the previous uniter left.
func (u *uniter) recover(ctx context.Context) error {
	j, found, err := files.ReadSeries[journal](u.path(journalFile), engine.Logger(ctx))
	if err != nil {
		return err
	}
	if j.Format > journalFormat {
		return fmt.Errorf("%s has format %d, and this build reads up to %d: run a newer plenumd",
			u.path(journalFile), j.Format, journalFormat)
	}
	if j.Running != nil {
		if err := j.Running.KillGroup(ctx); err != nil {
			return fmt.Errorf("cannot end the hook that was cut short: %w", err)
		}
	}
	if j.Sealed != nil {
		j.Commit, err = u.unseal(j.Sealed)
		if err != nil {
			u.logger.Warningf("cannot decrypt the journal, so its hook runs again, or its action fails: %v", err)
			found = false
		}
	}

	progress, err := u.API.Progress(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the unit's progress: %w", err)
	}
	if err := u.setProgress(ctx, progress); err != nil {
		return err
	}
	if found && j.Commit.Progress.Sequence == u.sequence+1 {
		j.Commit.Handled = 0 // there may be more to do since the restart
		// A commit that was valid before the restart may be refused now. That is not a failure of the charm.
		err := u.commit(ctx, j.Commit)
		if isRefused(err) && j.Commit.Action != nil {
			err = u.commit(ctx, refusedAction(j.Commit, err))
		}
		if isRefused(err) {
			u.logger.Warningf("a hook or action from before the restart did not take effect: %v", err)
		} else if err != nil {
			return err
		}
	}
	if err := u.clearJournal(); err != nil {
		return err
	}
	return u.findCharm(ctx)
}
