package store

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"strconv"
	"strings"
)

// The functions in this file are for moving a partition to another store.

// Raw is a record of any kind.
type Raw struct {
	Kind, ID string
	Value    json.RawMessage
}

// Key orders the records of a partition.
func (r Raw) Key() string { return r.Kind + "/" + r.ID }

// Name returns the name that the kind is registered under.
func (k Kind[T]) Name() string { return k.name }

// Kinds returns the type of each kind's records, by the kind's name.
func Kinds() map[string]reflect.Type { return maps.Clone(kinds) }

// RawFrom yields the partition's records in order, beginning at a key.
func (r *Reader) RawFrom(key string) iter.Seq[Raw] {
	return func(yield func(Raw) bool) {
		r.touch(r.prefix)
		r.records.AscendGreaterOrEqual(record{key: r.prefix + key}, func(rec record) bool {
			key, within := strings.CutPrefix(rec.key, r.prefix)
			kind, id, isRecord := strings.Cut(key, "/") // the head has no slash, and is skipped
			return within && (!isRecord || yield(Raw{kind, id, rec.value}))
		})
	}
}

// LastRevision returns the number of the partition's latest change.
func (r *Reader) LastRevision() (int64, error) {
	head, found := r.records.Get(record{key: r.prefix + headName})
	if !found {
		return 0, nil
	}
	last, err := strconv.ParseInt(string(head.value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("cannot decode the record %s: %w", head.key, err)
	}
	return last, nil
}

// PutRaw writes a record of a registered kind.
func (w *Writer) PutRaw(raw Raw) error {
	if _, known := kinds[raw.Kind]; !known {
		return fmt.Errorf("this build has no records of the kind %q", raw.Kind)
	}
	Kind[json.RawMessage]{raw.Kind}.Put(w, raw.ID, raw.Value)
	return nil
}

// AdvancePast gives this change a number above the given revision, which the imported records may refer to.
func (w *Writer) AdvancePast(revision int64) { w.revision = max(w.revision, revision+1) }
