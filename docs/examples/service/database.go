package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	_ "modernc.org/sqlite" // the driver
)

// DatabaseSettings says which database to open, and how.
type DatabaseSettings struct {
	Path        string `json:"path"`
	Connections int    `json:"connections"` // 0 for no limit
}

// openDatabase offers the database, and closes it once all its users have stopped.
func openDatabase(ctx context.Context, cfg DatabaseSettings, ready func(*sql.DB)) error {
	db, err := openSQLite(ctx, cfg.Path)
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(cfg.Connections)
	ready(db)
	<-ctx.Done()
	return db.Close()
}

func openSQLite(ctx context.Context, path string) (*sql.DB, error) {
	const pragmas = "?_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)"
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+pragmas)
	if err != nil {
		return nil, err
	}
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", path, err), db.Close())
	}
	return db, nil
}
