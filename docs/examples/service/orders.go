package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Orders is the table of orders, which is also the queue of those not yet delivered.
// Only migrate makes one, so no worker can reach a database that lacks the schema.
type Orders struct{ db *sql.DB }

// Order is one row of the table.
type Order struct {
	ID           int64
	Tenant, Item string
}

func migrate(ctx context.Context, db *sql.DB) (*Orders, error) {
	_, err := db.ExecContext(ctx, `
		CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, tenant TEXT, item TEXT, delivered INTEGER);
		CREATE INDEX IF NOT EXISTS queue ON orders (delivered)`)
	if err != nil {
		return nil, fmt.Errorf("cannot migrate the database: %w", err)
	}
	return &Orders{db}, nil
}

// Add queues an order.
func (o *Orders) Add(ctx context.Context, tenant, item string) error {
	_, err := o.db.ExecContext(ctx, `INSERT INTO orders (tenant, item) VALUES (?, ?)`, tenant, item)
	return err
}

// Next returns the oldest order that has not been delivered.
func (o *Orders) Next(ctx context.Context) (order Order, found bool, err error) {
	row := o.db.QueryRowContext(ctx, `SELECT id, tenant, item FROM orders WHERE delivered IS NULL ORDER BY id LIMIT 1`)
	err = row.Scan(&order.ID, &order.Tenant, &order.Item)
	if errors.Is(err, sql.ErrNoRows) {
		return Order{}, false, nil
	}
	return order, err == nil, err
}

// MarkDelivered takes an order off the queue.
func (o *Orders) MarkDelivered(ctx context.Context, id int64) error {
	_, err := o.db.ExecContext(ctx, `UPDATE orders SET delivered = unixepoch() WHERE id = ?`, id)
	return err
}

// Count returns the number of a tenant's orders.
func (o *Orders) Count(ctx context.Context, tenant string) (n int, err error) {
	err = o.db.QueryRowContext(ctx, `SELECT count(*) FROM orders WHERE tenant = ?`, tenant).Scan(&n)
	return n, err
}

// DeleteOld deletes the orders that were delivered over a week ago.
func (o *Orders) DeleteOld(ctx context.Context) error {
	_, err := o.db.ExecContext(ctx, `DELETE FROM orders WHERE delivered < unixepoch('now', '-7 days')`)
	return err
}
