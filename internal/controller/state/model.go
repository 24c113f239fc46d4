package state

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var counters = store.NewKind[int]("counter")

// Model is a handle on one model's state.
type Model struct {
	UUID       string
	controller *Controller
	records    *store.Partition
	lease      string
}

// Leased returns a handle whose changes succeed only while token is the model's current lease.
func (m Model) Leased(token string) *Model {
	m.lease = token
	return &m
}

// View is a consistent snapshot of a model.
type View struct{ *store.Reader }

// Txn is a change to a model. It reads its own writes.
type Txn struct {
	View
	*store.Writer
	controller *Controller
	now        time.Time

	// These keep the work of a large removal in proportion to its size.
	staleSecrets map[string]bool // by ID; see releaseSecrets
	lastMembers  map[int]string  // by relation; see hasLocalMember
}

// Change commits what edit writes as one transaction, unless edit fails, the model
// is frozen or the caller has lost its lease. It may call edit more than once.
func (m *Model) Change(ctx context.Context, edit func(*Txn) error) error {
	return m.ChangeEvenIfFrozen(ctx, func(t *Txn) error {
		if t.frozen() {
			return fmt.Errorf("the model is %w while it migrates", rpc.Frozen)
		}
		return edit(t)
	})
}

// ChangeEvenIfFrozen is Change for writes that must succeed during a migration.
func (m *Model) ChangeEvenIfFrozen(ctx context.Context, edit func(*Txn) error) error {
	err := m.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		if err := (View{r}).checkModelExists(); err != nil {
			return err
		}
		if m.lease != "" && m.lease != modelLeases.Value(r, singleton).Token {
			return fmt.Errorf("%w: the model's workers now run elsewhere", rpc.LeaseLost)
		}
		t := &Txn{
			View: View{r}, Writer: w, controller: m.controller, now: time.Now().UTC(),
			staleSecrets: map[string]bool{}, lastMembers: map[int]string{},
		}
		if err := edit(t); err != nil {
			return err
		}
		t.updateStaleSecrets()
		if !m.controller.checksStamps.Load() {
			return nil
		}
		return t.checkStamps()
	})
	if errors.Is(err, store.ErrTooLarge) {
		return invalid("%v", err) // so that a hook with such writes fails instead of being retried for ever
	}
	return err
}

// Read calls read on a snapshot of the model, and returns its result.
func Read[T any](m *Model, read func(View) (T, error)) (value T, err error) {
	err = m.records.View(func(r *store.Reader) error {
		value, err = readIfModelExists(r, read)
		return err
	})
	return value, err
}

func readIfModelExists[T any](r *store.Reader, read func(View) (T, error)) (value T, err error) {
	if err := (View{r}).checkModelExists(); err != nil {
		return value, err
	}
	return read(View{r})
}

// next returns the next number of a sequence, from 0. Numbers are never reused. Whatever gets a number is new, so
// the change is an addition.
func (t *Txn) next(sequence string) int {
	t.MarkAddition()
	n := counters.Value(t, sequence)
	counters.Put(t, sequence, n+1)
	return n
}

// find returns a record, or an rpc.NotFound error that describes it with noun.
func find[T any](v View, kind store.Kind[T], noun, id string) (T, error) {
	doc, found := kind.Get(v, id)
	if !found {
		return doc, fmt.Errorf("%s %q %w", noun, id, rpc.NotFound)
	}
	return doc, nil
}

// invalid returns the rpc.NotValid error for a change that breaks a rule.
func invalid(format string, args ...any) error {
	return &rpc.Error{Code: rpc.NotValid, Message: fmt.Sprintf(format, args...)}
}

func values[K, V any](pairs iter.Seq2[K, V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		pairs(func(_ K, value V) bool { return yield(value) })
	}
}

func isEmpty[K, V any](pairs iter.Seq2[K, V]) bool {
	for range pairs {
		return false
	}
	return true
}
