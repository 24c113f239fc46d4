package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Dump is a snapshot of the whole store at one revision. Holding it does not block writes.
type Dump struct{ records *records }

// dumped is one line of a dump.
type dumped struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// Dump returns the latest records.
func (s *Store) Dump() Dump { return Dump{s.mirror.current().records} }

// View is [Partition.View] at the dump's revision.
func (d Dump) View(p *Partition, read func(*Reader)) error {
	r := &Reader{prefix: p.prefix, records: d.records}
	read(r)
	return r.err
}

// Write writes each record as a line of JSON, including the record of the store's format.
func (d Dump) Write(w io.Writer) (err error) {
	lines := json.NewEncoder(w)
	d.records.Ascend(func(rec record) bool {
		if strings.HasPrefix(rec.key, sessionPrefix) || strings.HasPrefix(rec.key, markPrefix) ||
			strings.HasPrefix(rec.key, claimPrefix) {
			return true // these keys describe running nodes
		}
		if strings.HasPrefix(rec.key, journalPrefix) {
			return true // the records already show every removal that has committed
		}
		if err = lines.Encode(dumped{rec.key, rec.value}); err != nil {
			err = fmt.Errorf("record %s: %w", rec.key, err)
		}
		return err == nil
	})
	return err
}

// Load fills a new store with the output of [Dump.Write]. Nothing else may use the store meanwhile.
func (s *Store) Load(ctx context.Context, r io.Reader) error {
	var batch []clientv3.Op
	size := 0
	commit := func() error {
		resp, err := s.client.Txn(ctx).Then(batch...).Commit()
		if err != nil {
			return fmt.Errorf("cannot write to the store: %w", err)
		}
		batch, size = nil, 0
		return s.mirror.awaitRevision(ctx, resp.Header.Revision)
	}
	for lines := json.NewDecoder(r); ; {
		var line dumped
		if err := lines.Decode(&line); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		cost := len(line.Key) + len(line.Value)
		if len(batch) == maxTxnOps || size+cost > maxTxnBytes/2 {
			if err := commit(); err != nil {
				return err
			}
		}
		batch, size = append(batch, clientv3.OpPut(line.Key, string(line.Value))), size+cost
	}
	if err := commit(); err != nil {
		return err
	}
	_, err := s.format(ctx)
	return err
}
