package store

import (
	"sync/atomic"

	"github.com/google/btree"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// treeDegree is small because every write copies the nodes on the path to its record.
const treeDegree = 6

// replica is the mirror's working copy of the records, from which it makes each snapshot. Only the goroutine that
// follows the watch uses it.
type replica struct {
	records *records
	bytes   int64    // the sum of the records' sizes
	changed []string // the keys that have changed since the last snapshot
}

func loadReplica(kvs []*mvccpb.KeyValue) (*replica, error) {
	r := &replica{records: btree.NewG(treeDegree, func(a, b record) bool { return a.key < b.key })}
	for _, kv := range kvs {
		r.put(recordOf(kv))
	}
	for _, rec := range (&Reader{records: r.records}).scan(journalPrefix) {
		if _, isCommit := committedPartition(rec.key); isCommit {
			if err := r.applyJournal(rec); err != nil {
				return nil, err
			}
		}
	}
	r.changed = nil
	return r, nil
}

func recordOf(kv *mvccpb.KeyValue) record {
	return record{key: string(kv.Key), value: kv.Value, revision: kv.ModRevision}
}

func (r *replica) snapshot(revision int64) *snapshot {
	s := &snapshot{records: r.records.Clone(), bytes: r.bytes, revision: revision, delta: &delta{keys: r.changed}}
	r.changed = nil
	return s
}

func (r *replica) apply(event *clientv3.Event) error {
	rec := recordOf(event.Kv)
	prefix, isCommit := committedPartition(rec.key)
	if event.Type == mvccpb.PUT {
		r.put(rec)
		if isCommit {
			return r.applyJournal(rec)
		}
		return nil
	}
	r.delete(rec.key)
	if isCommit && !r.records.Has(record{key: prefix + headName}) {
		// The partition was dropped in the middle of a removal, so etcd never had some of these records.
		r.deleteRange(prefix, clientv3.GetPrefixRangeEnd(prefix))
	}
	return nil
}

// applyJournal makes all the writes of a committed removal that etcd has yet to make.
func (r *replica) applyJournal(commit record) error {
	for _, staged := range (&Reader{records: r.records}).scan(partsPrefix(commit)) {
		writes, err := decodePart(staged)
		if err != nil {
			return err
		}
		for _, w := range writes {
			switch {
			case w.Value != nil:
				r.put(record{key: w.Key, value: w.Value, revision: commit.revision})
			case w.End != "":
				r.deleteRange(w.Key, w.End)
			default:
				r.delete(w.Key)
			}
		}
	}
	return nil
}

func (r *replica) put(rec record) {
	rec.shared = new(atomic.Value)
	old, _ := r.records.ReplaceOrInsert(rec)
	r.bytes, r.changed = r.bytes+rec.size()-old.size(), append(r.changed, rec.key)
}

func (r *replica) delete(key string) {
	if old, found := r.records.Delete(record{key: key}); found {
		r.bytes, r.changed = r.bytes-old.size(), append(r.changed, key)
	}
}

func (r *replica) deleteRange(from, end string) {
	var keys []string
	r.records.AscendRange(record{key: from}, record{key: end}, func(rec record) bool {
		keys = append(keys, rec.key)
		return true
	})
	for _, key := range keys {
		r.delete(key)
	}
}
