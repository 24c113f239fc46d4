package store

import (
	"cmp"
	"iter"
	"strings"
)

// outsidePrefix starts the keys that stand for facts outside the store. No record has such a key.
const outsidePrefix = "\x00"

// Follower keeps some work on each record of one kind up to date. It remembers what the work on each record has read,
// so the cost of an update grows with what has changed, and not with the partition.
//
// Between updates it keeps the key of every later change in memory, so it must not be left idle for long. It is
// not safe for concurrent use.
type Follower struct {
	kind    string
	last    *delta              // nil before the first update
	readers map[string][]string // by key or prefix: the IDs whose work has ever read it
	known   map[dependency]bool
}

type dependency struct{ id, key string }

// Follow returns a new Follower of the kind's records.
func (k Kind[T]) Follow() *Follower {
	return &Follower{kind: k.name, readers: map[string][]string{}, known: map[dependency]bool{}}
}

// DependOn says that the work of a [Follower] has used a named fact from outside the store.
func (r *Reader) DependOn(fact string) {
	if r.track {
		r.touched = append(r.touched, outsidePrefix+fact)
	}
}

// Update calls work for every record the first time. After that it calls work for each record that has been added,
// changed or deleted, and for each record whose work read a changed record or depended on one of the changed facts.
//
// The source must come from [Partition.View] or [Partition.Await], which then wakes at any change to the partition.
func (f *Follower) Update(source Source, changedFacts []string, work func(r *Reader, id string, exists bool)) {
	r := source.reader()
	r.touch(r.prefix)
	prefix := r.prefix + f.kind + "/"
	for id := range f.outdated(r, prefix, changedFacts) {
		own := &Reader{prefix: r.prefix, records: r.records, usage: r.usage, track: true}
		work(own, id, r.records.Has(record{key: prefix + id}))
		r.err, r.reads = cmp.Or(r.err, own.err), r.reads+own.reads
		for _, key := range own.touched {
			if d := (dependency{id, key}); !f.known[d] {
				f.known[d], f.readers[key] = true, append(f.readers[key], id)
			}
		}
	}
	f.last = r.snapshot.delta
}

// outdated returns the IDs whose work must be done again.
func (f *Follower) outdated(r *Reader, prefix string, changedFacts []string) map[string]bool {
	ids := map[string]bool{}
	if f.last == nil {
		for _, rec := range r.scan(prefix) {
			ids[rec.key[len(prefix):]] = true
		}
		return ids
	}
	changed := map[string]bool{}
	for key := range changedKeys(f.last, r.snapshot.delta) {
		if id, ofKind := strings.CutPrefix(key, prefix); ofKind {
			ids[id] = true
		}
		for watched := range keyAndPrefixes(key) {
			if f.readers[watched] != nil {
				changed[watched] = true
			}
		}
	}
	for _, fact := range changedFacts {
		changed[outsidePrefix+fact] = true
	}
	for key := range changed {
		for _, id := range f.readers[key] {
			ids[id] = true
		}
	}
	return ids
}

// changedKeys yields the keys that changed after one delta, up to a later one. It needs no lock, because the links
// between the two were made before the later one was published.
func changedKeys(after, upTo *delta) iter.Seq[string] {
	return func(yield func(string) bool) {
		for d := after; d != upTo; {
			d = d.next
			for _, key := range d.keys {
				if !yield(key) {
					return
				}
			}
		}
	}
}

// keyAndPrefixes yields everything whose reader is concerned by a change to key.
func keyAndPrefixes(key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := 1; end <= len(key); end++ {
			if (end == len(key) || key[end-1] == '/') && !yield(key[:end]) {
				return
			}
		}
	}
}
