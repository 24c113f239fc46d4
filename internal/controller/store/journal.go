package store

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A removal that does not fit in one transaction goes through its partition's journal, in three steps:
//
//  1. Its writes are staged in parts, which mean nothing yet.
//  2. One small transaction advances the head and puts the commit key. Each mirror then applies all the parts to
//     its own records at once, so no reader or backup sees half of the removal.
//  3. Each part is carried out in etcd and deleted, in a transaction of its own. Any node can resume this.
//
// Every later change to the partition finishes the third step first. So a part never deletes the records of a new
// entity that has taken the name of the removed entity.

const (
	// journalPrefix is followed by the partition's prefix, and then by commitName or by ATTEMPT/PART.
	journalPrefix = "journal/"

	// commitName is the key whose value is the attempt that has committed.
	commitName = "commit"

	journalVersion = 1

	// A part is small enough not to hold up the other partitions for long.
	partWrites = 1000
	partBytes  = 2 << 20
)

type journalPart struct {
	Version int     `json:"version"`
	Writes  []write `json:"writes"`
}

// committedPartition returns the prefix of the partition whose commit key is key.
func committedPartition(key string) (prefix string, isCommit bool) {
	name, inJournal := strings.CutPrefix(key, journalPrefix)
	prefix, isCommit = strings.CutSuffix(name, commitName)
	return prefix, inJournal && isCommit
}

// commitThroughJournal is [Store.commit] for a batch that is too large for one transaction.
func (s *Store) commitThroughJournal(b *batch) (succeeded bool, err error) {
	journal, attempt, head := journalPrefix+b.prefix, rand.Text(), b.prefix+headName
	delete(b.written, head)
	for i, part := range splitIntoParts(writesOf(b.written, b.records)) {
		data, err := json.Marshal(part)
		if err != nil {
			return false, fmt.Errorf("cannot encode a part of the removal: %w", err)
		}
		stage := clientv3.OpPut(fmt.Sprintf("%s%s/%d", journal, attempt, i), string(data))
		if staged, err := s.commitStep(b.conditions(), stage); !staged || err != nil {
			return false, err
		}
	}
	newHead, _ := b.records.Get(record{key: head})
	ops := append(b.cleanUp(), clientv3.OpPut(head, string(newHead.value)), clientv3.OpPut(journal+commitName, attempt))
	if committed, err := s.commitStep(b.conditions(), ops...); !committed || err != nil {
		return false, err
	}
	_ = s.finishJournal(b.prefix) // the removal has been made, and the next change resumes what is left of this
	return true, nil
}

func splitIntoParts(writes []write) (parts []journalPart) {
	for len(writes) > 0 {
		count, size := 1, writes[0].size()
		for count < min(len(writes), partWrites) && size+writes[count].size() <= partBytes {
			count, size = count+1, size+writes[count].size()
		}
		parts, writes = append(parts, journalPart{Version: journalVersion, Writes: writes[:count]}), writes[count:]
	}
	return parts
}

// finishJournal carries out what remains of a partition's committed removal, if it has one. Other nodes may be
// doing the same.
func (s *Store) finishJournal(prefix string) error {
	r := Reader{records: s.mirror.current().records}
	commit, found := r.records.Get(record{key: journalPrefix + prefix + commitName})
	if !found {
		return nil
	}
	for _, staged := range r.scan(partsPrefix(commit)) {
		writes, err := decodePart(staged)
		if err != nil {
			return err
		}
		ops := append(operationsOf(writes), clientv3.OpDelete(staged.key))
		if _, err := s.commitStep(ifUnchanged(staged), ops...); err != nil {
			return err
		}
	}
	_, err := s.commitStep(ifUnchanged(commit), clientv3.OpDelete(journalPrefix+prefix, clientv3.WithPrefix()))
	return err
}

// finishJournals finishes the interrupted removals of the partitions that nobody is writing to.
func (s *Store) finishJournals() error {
	r := Reader{records: s.mirror.current().records}
	for _, rec := range r.scan(journalPrefix) {
		if prefix, isCommit := committedPartition(rec.key); isCommit {
			if err := s.finishJournal(prefix); err != nil {
				return err
			}
		}
	}
	return nil
}

// partsPrefix returns the prefix of the parts that a commit key refers to.
func partsPrefix(commit record) string {
	return strings.TrimSuffix(commit.key, commitName) + string(commit.value) + "/"
}

func ifUnchanged(rec record) []clientv3.Cmp {
	return []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(rec.key), "=", rec.revision)}
}

func decodePart(staged record) ([]write, error) {
	var part journalPart
	if err := json.Unmarshal(staged.value, &part); err != nil {
		return nil, fmt.Errorf("cannot decode the record %s: %w", staged.key, err)
	}
	if part.Version > journalVersion {
		return nil, fmt.Errorf("the record %s has version %d, and this build reads up to %d: %w",
			staged.key, part.Version, journalVersion, ErrNewerFormat)
	}
	return part.Writes, nil
}
