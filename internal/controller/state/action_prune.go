package state

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// These bound what one change forgets, so that it fits in a transaction and does not hold the model's lock for long.
const (
	forgetActions = 500
	forgetBytes   = 32 << 20
)

// actionBudget returns how many bytes of the store a model's actions may take. That is an eighth of the quota, or
// less once the store is nearly full, so that the actions of many models cannot fill it either.
func (t *Txn) actionBudget() int64 {
	usage, count := t.Usage(), 0
	if usage.NearlyFull() {
		_ = t.controller.records.View(func(r *store.Reader) error { // it decodes nothing, so it cannot fail
			count = modelIndex.Count(r)
			return nil
		})
	}
	return usage.Quota / int64(max(8, 4*count))
}

// forgetOldActions deletes the oldest actions that have ended, except keep, while the model's actions and their
// logs are over their budget. It reports whether it has left some for another change.
func (t *Txn) forgetOldActions(keep string) (more bool) {
	budget := t.actionBudget()
	if t.Usage().Bytes <= budget/2 { // the whole store is small, so skip the count
		return false
	}
	sizes, total := t.actionSizes()
	if total <= budget {
		return false
	}
	count, freed := 0, int64(0)
	for _, id := range slices.SortedFunc(maps.Keys(sizes), natural.Compare) {
		switch {
		case total-freed <= budget:
			return false
		case count == forgetActions, freed >= forgetBytes:
			return true
		case id != keep && actions.Value(t, id).Result != nil:
			actions.Delete(t, id)
			actionLog.DeleteUnder(t, id)
			count, freed = count+1, freed+sizes[id]
		}
	}
	return false
}

// actionSizes returns the size of each action with its log, and their sum.
func (v View) actionSizes() (sizes map[string]int64, total int64) {
	sizes = map[string]int64{}
	for id, size := range actions.Sizes(v, "") {
		sizes[id], total = size, total+size
	}
	for line, size := range actionLog.Sizes(v, "") {
		id, _, _ := strings.Cut(line, "/")
		sizes[id], total = sizes[id]+size, total+size
	}
	return sizes, total
}

// ForgetOldActions brings the actions of every model within their budget. The end of an action does that too, but
// only for its own model, and a full store accepts no new action.
func (c *Controller) ForgetOldActions(ctx context.Context) error {
	return c.eachModel(ctx, func(m *Model) (err error) {
		for more := true; more && err == nil; {
			err = m.Change(ctx, func(t *Txn) error {
				more = t.forgetOldActions(t.latestAction())
				return nil
			})
		}
		if errors.Is(err, rpc.Frozen) {
			return nil // a migration is copying its records
		}
		return err
	})
}

// latestAction returns the ID of the action that was queued last, whose result a client may still be waiting for.
func (v View) latestAction() string { return strconv.Itoa(counters.Value(v, "action")) }
