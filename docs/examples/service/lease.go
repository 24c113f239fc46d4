package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

const (
	leaseSeconds = 30
	renewPeriod  = 2 * time.Second
)

// holdLease publishes whether this copy of the service is the leader. The lease is in a
// database of its own, so that a change to the orders' database does not give it up.
func holdLease(ctx context.Context, path string, publish func(held bool)) error {
	db, err := openSQLite(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()

	for holder, wasHeld := rand.Text(), false; ; {
		// A renewal that is cut short could leave the lease held by nobody until it expires.
		held, err := claimLease(context.WithoutCancel(ctx), db, holder)
		if err != nil {
			return fmt.Errorf("cannot claim the lease: %w", err)
		}
		if held && !wasHeld {
			engine.Logger(ctx).Info("acquired the lease")
		}
		wasHeld = held
		publish(held)

		select {
		case <-time.After(renewPeriod):
		case <-ctx.Done(): // the leader's workers have stopped by now
			return releaseLease(ctx, db, holder)
		}
	}
}

// claimLease takes or renews the lease, unless another holder has it.
func claimLease(ctx context.Context, db *sql.DB, holder string) (held bool, err error) {
	const schema = `CREATE TABLE IF NOT EXISTS lease (id INTEGER PRIMARY KEY, holder TEXT, expires INTEGER)`
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return false, err
	}
	result, err := db.ExecContext(ctx, `
		INSERT INTO lease VALUES (1, ?, unixepoch() + ?)
		ON CONFLICT DO UPDATE SET holder = excluded.holder, expires = excluded.expires
		WHERE holder = excluded.holder OR expires < unixepoch()`, holder, leaseSeconds)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}

func releaseLease(ctx context.Context, db *sql.DB, holder string) error {
	ctx, cancel := engine.StopContext(ctx)
	defer cancel()
	if _, err := db.ExecContext(ctx, `DELETE FROM lease WHERE holder = ?`, holder); err != nil {
		return fmt.Errorf("cannot release the lease: %w", err)
	}
	return nil
}
