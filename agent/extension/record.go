package extension

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/plenum-agents/plenum/internal/extend"
)

// RecordConfig describes a kind of record.
type RecordConfig[T any] struct {
	// Owner is the kind of entity that has one such record. The record goes when its owner does.
	Owner Owner

	// Shared lets the agents within the owner read the record: a machine's or an application's units,
	// or for the model every agent. Otherwise an agent reaches only its own machine's or unit's record.
	Shared bool

	// Version is the format's version. The default is 1. A record in a newer format is refused.
	Version int

	// Upgrade converts the JSON of an earlier Version, and is required after 1. A step of the
	// controller's upgrade converts every record.
	Upgrade func(from int, old json.RawMessage) (T, error)
}

// Record is a kind of record, stored as JSON of at most 256 KiB.
//
// Its methods return no error. A record that cannot be read or written, or that the caller may not
// reach, fails the whole call whatever the handler returns, and nothing is written.
type Record[T any] struct{ spec *extend.Record }

// NewRecord declares a kind of record.
func NewRecord[T any](e *Extension, name string, cfg RecordConfig[T]) Record[T] {
	e.checkName("record", name, e.spec.Records[name] != nil)
	e.checkOwner(cfg.Owner)
	r := &extend.Record{
		Extension: e.spec.Name, Name: name,
		Owner: extend.Owner(cfg.Owner), Shared: cfg.Shared, Version: cmp.Or(cfg.Version, 1),
	}
	if r.Version < 1 || (r.Version > 1) != (cfg.Upgrade != nil) {
		e.mistake("the record %q must have either no Upgrade, or a Version above 1 and an Upgrade", name)
	}
	r.Upgrade = func(from int, old json.RawMessage) (json.RawMessage, error) {
		value, err := cfg.Upgrade(from, old)
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
	e.spec.Records[name] = r
	return Record[T]{r}
}

// View is one model at one moment, as the caller may see it. It is valid until the handler returns.
type View struct {
	store  extend.Store
	failed *error
}

// Txn is a View that can write, and reads its own writes.
type Txn struct{ View }

// Own returns the calling agent's own machine, unit or application. It comes from the login, so it can
// be trusted. It is "" if the caller has none of that kind.
func (v View) Own(kind Owner) string { return v.store.Own(extend.Owner(kind)) }

func (v View) fail(err error) { *v.failed = cmp.Or(*v.failed, err) }

// withView calls a handler. A failure of the view outranks the handler's error, which it may have caused.
func withView(store extend.Store, handle func(View) error) error {
	var failed error
	err := handle(View{store: store, failed: &failed})
	return cmp.Or(failed, err)
}

// Get returns an owner's record, and whether it has one.
func (r Record[T]) Get(v View, owner string) (value T, found bool) {
	data, err := v.store.Get(r.spec, owner)
	if err != nil || data == nil {
		v.fail(err)
		return value, false
	}
	if err := json.Unmarshal(data, &value); err != nil {
		v.fail(fmt.Errorf("cannot decode the %s record of %s %q: %w", r.spec.Name, r.spec.Owner, owner, err))
	}
	return value, true
}

// All yields every record that the caller may read, with its owner.
func (r Record[T]) All(v View) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, owner := range v.store.Owners(r.spec) {
			if value, _ := r.Get(v, owner); !yield(owner, value) {
				return
			}
		}
	}
}

// Put writes an owner's record. The owner must exist.
func (r Record[T]) Put(t Txn, owner string, value T) {
	data, err := json.Marshal(value)
	if err == nil {
		err = t.store.Put(r.spec, owner, data)
	}
	t.fail(err)
}

// Delete removes an owner's record, if it has one.
func (r Record[T]) Delete(t Txn, owner string) { t.fail(t.store.Put(r.spec, owner, nil)) }

// NewCheck makes an extension take part in `plenum wait`. The controller calls check for each living
// entity of a kind, whenever a record that it read has changed. It returns nil if the entity has settled,
// and [Pending] while a worker has something to do. Any other error fails the wait, and shows in `status`.
//
// Checks are skipped for a model whose agents have yet to be upgraded to the controller's version.
func NewCheck(e *Extension, kind Owner, check func(v View, name string) error) {
	e.checkOwner(kind)
	e.spec.Checks = append(e.spec.Checks, extend.Check{
		Owner: extend.Owner(kind),
		Run: func(store extend.Store, name string) error {
			return withView(store, func(v View) error { return check(v, name) })
		},
	})
}

// Pending returns the error with which a check says what is still to be done.
func Pending(what string) error { return extend.Pending(what) }
