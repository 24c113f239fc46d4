package state

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	// receiptLifetime is twice as long as a client remembers an interrupted command.
	receiptLifetime = 2 * time.Hour

	maxReceiptSize = 256 << 10
	receiptBatch   = 500 // how many are deleted in one change
)

var receipts = store.NewKind[receiptDoc]("receipt") // by the SHA-256 of the key

// receiptDoc is the result of a change that a client may ask for again.
type receiptDoc struct {
	Expires time.Time       `json:"expires"`
	Result  json.RawMessage `json:"result,omitempty"` // empty if it was too large
}

// ChangeOnce is [Model.Change] for an edit with a result. If a change with the same key has been committed, it returns
// that change's result and changes nothing. The key "" matches no change.
func ChangeOnce[R any](ctx context.Context, m *Model, key string, edit func(*Txn) (R, error)) (result R, err error) {
	err = m.Change(ctx, func(t *Txn) (err error) {
		if key == "" {
			result, err = edit(t)
		} else {
			result, err = withReceipt(t, fmt.Sprintf("%x", sha256.Sum256([]byte(key))), edit)
		}
		return err
	})
	return result, err
}

func withReceipt[R any](t *Txn, id string, edit func(*Txn) (R, error)) (result R, err error) {
	if receipt, found := receipts.Get(t, id); found && len(receipt.Result) == 0 {
		return result, fmt.Errorf("the change %w: an earlier run of the command has made it", rpc.AlreadyExists)
	} else if found {
		err := json.Unmarshal(receipt.Result, &result)
		return result, err
	}
	if result, err = edit(t); err != nil {
		return result, err
	}
	receipt := receiptDoc{Expires: t.now.Add(receiptLifetime)}
	if receipt.Result, err = json.Marshal(result); len(receipt.Result) > maxReceiptSize {
		receipt.Result = nil
	}
	receipts.Put(t, id, receipt)
	return result, err
}

// ForgetReceipts deletes the receipts that have expired by the given time.
func (c *Controller) ForgetReceipts(ctx context.Context, now time.Time) error {
	return c.eachModel(ctx, func(m *Model) (err error) {
		for deleted := receiptBatch; deleted == receiptBatch && err == nil; {
			err = m.Change(ctx, func(t *Txn) error {
				deleted = 0
				for id, receipt := range receipts.All(t) {
					if deleted < receiptBatch && receipt.Expires.Before(now) {
						receipts.Delete(t, id)
						deleted++
					}
				}
				return nil
			})
		}
		if errors.Is(err, rpc.Frozen) {
			return nil
		}
		return err
	})
}
