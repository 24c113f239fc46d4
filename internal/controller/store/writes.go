package store

import (
	"encoding/json"
	"maps"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// write is one operation of a transaction. It puts Value under Key if Value is set. Otherwise it deletes Key, and
// every later key that is less than End.
type write struct {
	Key   string          `json:"key"`
	End   string          `json:"end,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

// writesOf returns the writes that give the keys their values in after. Deleted keys with no record between them
// share one write, so the whole history of a status costs a single operation.
func writesOf(keys map[string]struct{}, after *records) (writes []write) {
	nextKept := "" // the first record that follows the last deleted key
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if key < nextKept {
			writes[len(writes)-1].End = key + "\x00"
		} else if rec, kept := after.Get(record{key: key}); kept {
			writes = append(writes, write{Key: key, Value: rec.value})
		} else {
			writes, nextKept = append(writes, write{Key: key}), "\xff"
			after.AscendGreaterOrEqual(record{key: key}, func(rec record) bool {
				nextKept = rec.key
				return false
			})
		}
	}
	return writes
}

func (w write) size() int { return len(w.Key) + len(w.End) + len(w.Value) }

func operationsOf(writes []write) (ops []clientv3.Op) {
	for _, w := range writes {
		switch {
		case w.Value != nil:
			ops = append(ops, clientv3.OpPut(w.Key, string(w.Value)))
		case w.End != "":
			ops = append(ops, clientv3.OpDelete(w.Key, clientv3.WithRange(w.End)))
		default:
			ops = append(ops, clientv3.OpDelete(w.Key))
		}
	}
	return ops
}
