package store

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// The store enforces its quota itself, and turns etcd's off. At etcd's quota every put is refused, so nothing can be
// removed, since a change must put its head. No lease is granted either, so a node that restarts cannot serve.

const (
	defaultQuota = 2 << 30

	// recordOverhead is roughly what etcd stores for a record beside its key and value.
	recordOverhead = 100

	// maxUpkeepBytes is how much a change may add to a full store, unless it is marked. That is enough for a status,
	// a lease or the progress of a hook, without which nothing could be removed in good order.
	maxUpkeepBytes = 16 << 10
)

// ErrFull refuses a change that would add to a store that is full.
var ErrFull = errors.New("the controller's store has reached its quota")

// Usage is how much of its quota the store's records take. It leaves out history, which compaction soon frees.
type Usage struct{ Bytes, Quota int64 }

// NearlyFull reports whether it is time to warn the operator. It is also true of a store that is full.
func (u Usage) NearlyFull() bool { return u.Bytes >= u.Quota/10*8 }

// Full reports whether the store refuses to grow.
func (u Usage) Full() bool { return u.Bytes >= u.Quota/10*9 }

// Problem returns what the operator must know about the quota, or nil. Its text changes only when NearlyFull or
// Full does.
func (u Usage) Problem() error {
	const advice = "remove what is no longer needed, or raise store-quota-mib in agent.conf"
	switch {
	case u.Full():
		return fmt.Errorf("%w of %d MiB, apart from a tenth that is kept for removals; %s",
			ErrFull, u.Quota>>20, advice)
	case u.NearlyFull():
		return fmt.Errorf("the controller's store is over 80%% of its quota of %d MiB; %s", u.Quota>>20, advice)
	}
	return nil
}

// Usage returns how full the store is.
func (s *Store) Usage() Usage { return Usage{Bytes: s.mirror.current().bytes, Quota: s.quota} }

// Usage returns how full the whole store was when the read began. Await does not wake when that changes.
func (r *Reader) Usage() Usage { return r.usage }

// FollowUsage calls changed at once, and then whenever the usage's Problem changes, until the store stops.
func (s *Store) FollowUsage(changed func(Usage)) {
	last := s.Usage()
	changed(last)
	for revision := int64(0); s.mirror.awaitRevision(s.life, revision) == nil; {
		revision = s.mirror.current().revision + 1
		if now := s.Usage(); now.Full() != last.Full() || now.NearlyFull() != last.NearlyFull() {
			last = now
			changed(now)
		}
	}
}

// MarkAddition says that the change adds something that the operator could do without. A full store refuses it,
// however small it is, unless it also frees as much as it takes.
func (w *Writer) MarkAddition() { w.addition = true }

// MarkRemoval says that the change is a step in removing something. It is then refused neither for the number and
// total size of its writes, nor because the store is full.
func (w *Writer) MarkRemoval() { w.removal = true }

// checkQuota refuses a change that a full store has no room for.
func (w *Writer) checkQuota() error {
	if w.removal || !w.r.usage.Full() {
		return nil
	}
	var growth int64
	for key := range w.written {
		before, _ := w.before.Get(record{key: key})
		after, _ := w.r.records.Get(record{key: key})
		growth += after.size() - before.size()
	}
	if growth > maxUpkeepBytes || growth > 0 && w.addition {
		return w.r.usage.Problem()
	}
	return nil
}

// size returns what a record counts against the quota. That is nothing for the zero record.
func (r record) size() int64 {
	if r.key == "" {
		return 0
	}
	return int64(len(r.key) + len(r.value) + recordOverhead)
}

// liftAlarms lifts the alarms with which etcd stops all writes at its own quota. An earlier release may have raised
// them, on this node or on a node that has since been lost.
func (s *Store) liftAlarms() error {
	for _, alarm := range s.server.Alarms() {
		if alarm.Alarm != etcdserverpb.AlarmType_NOSPACE {
			continue
		}
		ctx, cancel := context.WithTimeout(s.life, quorumTimeout)
		_, err := s.client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
		cancel()
		if err != nil {
			return ErrNoQuorum
		}
	}
	return nil
}
