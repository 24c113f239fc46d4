package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"time"
)

// Reader reads one partition at one moment.
//
// A record that cannot be decoded is never reported as absent. The enclosing View, Await or Update fails,
// whatever its callback returns.
type Reader struct {
	prefix   string
	records  *records
	snapshot *snapshot // that the records are of; nil in a change
	usage    Usage
	err      error
	reads    int // see Reads
	decoded  int // its work, in records decoded, without a Follower's; see Partition.Check
	track    bool
	touched  []string // the keys and prefixes read, if track
	wakeOn   []context.Context
	wakeAt   time.Time
}

// Source is a *Reader, or a type that embeds one.
type Source interface{ reader() *Reader }

func (r *Reader) reader() *Reader { return r }

// WakeOn makes [Partition.Await] check again once ctx ends, as if a record had changed.
func (r *Reader) WakeOn(ctx context.Context) { r.wakeOn = append(r.wakeOn, ctx) }

// WakeAt makes [Partition.Await] check again at the given time.
func (r *Reader) WakeAt(t time.Time) { r.wakeAt = t }

// Reads returns how many records have been looked up or listed so far, as a measure of the work done.
func (r *Reader) Reads() int { return r.reads }

func (r *Reader) touch(key string) {
	r.reads++
	if r.track {
		r.touched = append(r.touched, key)
	}
}

// Writer collects the writes of one change. The change's Reader sees them immediately.
type Writer struct {
	r         *Reader
	before    *records // as they were when the change began
	revision  int64
	written   map[string]struct{}
	dropped   []string // the prefixes to delete with all their keys
	consulted []*Reader

	addition, removal bool // see MarkAddition and MarkRemoval
	journaled         bool // the change is too large for one transaction
}

// Sink is a *Writer, or a type that embeds one.
type Sink interface{ writer() *Writer }

func (w *Writer) writer() *Writer { return w }

// Revision returns the number that this change will have in its partition. Unlike etcd's own revisions, these
// numbers stay valid when a partition moves to another store.
func (w *Writer) Revision() int64 { return w.revision }

// Before reads the partition as it was when this change began.
func (w *Writer) Before() *Reader { return &Reader{prefix: w.r.prefix, records: w.before} }

// Create writes the first records of a new partition as part of this change. Nobody else may be using that partition.
func (w *Writer) Create(p *Partition, write func(*Writer)) {
	r := &Reader{prefix: p.prefix, records: w.r.records}
	write(&Writer{r: r, written: w.written})
	w.r.err = cmp.Or(w.r.err, r.err)
}

// Consult returns a Reader for another partition. This change commits only if that partition has not changed
// meanwhile.
func (w *Writer) Consult(p *Partition) *Reader {
	r := &Reader{prefix: p.prefix, records: w.r.records}
	w.consulted = append(w.consulted, r)
	return r
}

// Drop deletes all of another partition, however large, as part of this change.
func (w *Writer) Drop(p *Partition) {
	w.MarkRemoval()
	w.dropped = append(w.dropped, p.prefix, journalPrefix+p.prefix)
}

func (w *Writer) empty() bool { return len(w.written)+len(w.dropped) == 0 }

// cost returns how many operations the change takes at most, and how many bytes.
func (w *Writer) cost() (count, size int) {
	for key := range w.written {
		rec, _ := w.r.records.Get(record{key: key})
		size += len(key) + len(rec.value)
	}
	return len(w.written) + len(w.dropped), size
}

// Kind is a set of records of one type, each with an ID.
type Kind[T any] struct{ name string }

var kinds = map[string]reflect.Type{} // by name

// NewKind registers a kind. Call it only to initialise a package variable.
func NewKind[T any](name string) Kind[T] {
	if _, taken := kinds[name]; taken || strings.Contains(name, "/") {
		panic(fmt.Sprintf("store: kind %q is registered twice, or has a slash", name))
	}
	kinds[name] = reflect.TypeFor[T]()
	return Kind[T]{name: name}
}

func (k Kind[T]) key(r *Reader, id string) string { return r.prefix + k.name + "/" + id }

// Get returns a record, and whether it exists.
func (k Kind[T]) Get(source Source, id string) (value T, found bool) {
	r := source.reader()
	key := k.key(r, id)
	r.touch(key)
	rec, found := r.records.Get(record{key: key})
	if found {
		value = k.decode(r, rec)
	}
	return value, found
}

// Has reports whether a record exists, without decoding it.
func (k Kind[T]) Has(source Source, id string) bool {
	r := source.reader()
	key := k.key(r, id)
	r.touch(key)
	return r.records.Has(record{key: key})
}

// Count returns how many records there are, without decoding them.
func (k Kind[T]) Count(source Source) (count int) {
	const countedPerDecode = 50 // in the same time
	for range k.Sizes(source, "") {
		count++
	}
	source.reader().decoded += count / countedPerDecode
	return count
}

// AnyUnder reports whether Under would yield a record. Its cost does not depend on how many it would yield.
func (k Kind[T]) AnyUnder(source Source, parent string) bool {
	for range k.Sizes(source, parent+"/") {
		return true
	}
	return false
}

// Sizes yields the ID of each record that starts with prefix, and what the record counts against the quota. It
// decodes none of them. The caller must not write while it iterates.
func (k Kind[T]) Sizes(source Source, prefix string) iter.Seq2[string, int64] {
	r := source.reader()
	kind := k.key(r, "")
	return func(yield func(string, int64) bool) {
		r.touch(kind)
		within := kind + prefix
		r.records.AscendGreaterOrEqual(record{key: within}, func(rec record) bool {
			return strings.HasPrefix(rec.key, within) && yield(rec.key[len(kind):], rec.size())
		})
	}
}

// Value returns a record, or the zero value if there is none.
func (k Kind[T]) Value(source Source, id string) T {
	value, _ := k.Get(source, id)
	return value
}

// Shared is Value for a record that is read much more often than it is written. Each version of the record is decoded
// once, and all callers get the same maps and slices, so they must not change them.
func (k Kind[T]) Shared(source Source, id string) (value T) {
	r := source.reader()
	key := k.key(r, id)
	r.touch(key)
	rec, found := r.records.Get(record{key: key})
	if !found {
		return value
	}
	if rec.shared == nil {
		return k.decode(r, rec)
	}
	if known, ok := rec.shared.Load().(*T); ok {
		r.decoded++
		return *known
	}
	decoded := k.decode(r, rec)
	if r.err == nil {
		rec.shared.Store(&decoded)
	}
	return decoded
}

// All yields every record with its ID, in the order of IDs as text.
func (k Kind[T]) All(source Source) iter.Seq2[string, T] { return k.list(source.reader(), "") }

// Under is like All, but for the IDs that start with parent and a slash. It yields each ID without that prefix.
func (k Kind[T]) Under(source Source, parent string) iter.Seq2[string, T] {
	return k.list(source.reader(), parent+"/")
}

func (k Kind[T]) list(r *Reader, under string) iter.Seq2[string, T] {
	prefix := k.key(r, under)
	return func(yield func(string, T) bool) {
		r.touch(prefix)
		for _, rec := range r.scan(prefix) {
			if !yield(rec.key[len(prefix):], k.decode(r, rec)) {
				return
			}
		}
	}
}

// scan returns the records under a prefix as a slice, so that a change may write while it iterates.
func (r *Reader) scan(prefix string) (found []record) {
	r.records.AscendGreaterOrEqual(record{key: prefix}, func(rec record) bool {
		within := strings.HasPrefix(rec.key, prefix)
		if within {
			found = append(found, rec)
		}
		return within
	})
	r.reads += len(found)
	return found
}

func (k Kind[T]) decode(r *Reader, rec record) (value T) {
	r.decoded++
	if err := json.Unmarshal(rec.value, &value); err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("cannot decode the record %s: %w", rec.key, err))
	}
	return value
}

// Put writes a record, unless it has that value already.
func (k Kind[T]) Put(sink Sink, id string, value T) {
	w := sink.writer()
	key := k.key(w.r, id)
	data, err := json.Marshal(value)
	if err != nil {
		w.r.err = cmp.Or(w.r.err, fmt.Errorf("cannot encode the record %s: %w", key, err))
		return
	}
	old, found := w.r.records.ReplaceOrInsert(record{key: key, value: data})
	if !found || !bytes.Equal(old.value, data) {
		w.written[key] = struct{}{}
	}
}

// Edit changes a record, starting from the zero value if there is none.
func (k Kind[T]) Edit(sink Sink, id string, edit func(*T)) {
	value := k.Value(sink.writer().r, id)
	edit(&value)
	k.Put(sink, id, value)
}

// Delete removes a record, if there is one.
func (k Kind[T]) Delete(sink Sink, id string) {
	w := sink.writer()
	w.delete(k.key(w.r, id))
}

// DeleteUnder removes all the records that Under would yield.
func (k Kind[T]) DeleteUnder(sink Sink, parent string) {
	w := sink.writer()
	for _, rec := range w.r.scan(k.key(w.r, parent+"/")) {
		w.delete(rec.key)
	}
}

func (w *Writer) delete(key string) {
	if _, found := w.r.records.Delete(record{key: key}); found {
		w.written[key] = struct{}{}
	}
}
