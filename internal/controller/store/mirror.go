package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/google/btree"
	clientv3 "go.etcd.io/etcd/client/v3"
)

type record struct {
	key      string
	value    []byte
	revision int64 // etcd's revision of the record's last change

	// shared holds the decoded value once [Kind.Shared] has read it. It is nil until the record has been committed.
	shared *atomic.Value
}

type records = btree.BTreeG[record]

// snapshot is the whole store at one etcd revision. Its records never change.
type snapshot struct {
	records  *records
	bytes    int64 // what the records count against the quota
	revision int64
	delta    *delta
}

// delta is how a snapshot differs from the one before. Deltas are linked, and snapshots are not, so that whoever holds
// an old snapshot keeps only the later keys in memory, and not every later version of the records.
type delta struct {
	keys []string
	next *delta // guarded by mirror.mu
}

// mirror keeps the latest snapshot, and wakes the waiters whose keys have changed.
type mirror struct {
	mu       sync.Mutex
	latest   *snapshot
	advanced chan struct{}                   // closed and replaced whenever latest changes
	waiters  map[string]map[*waiter]struct{} // by key, or by prefix ending in "/"
}

type waiter struct{ wake context.CancelFunc }

// follow loads the store, calls loaded, and then applies each change until ctx ends.
func (m *mirror) follow(ctx context.Context, client *clientv3.Client, loaded func()) error {
	all, err := client.Get(ctx, "", clientv3.WithPrefix(), clientv3.WithSerializable())
	if err != nil {
		return fmt.Errorf("cannot load the store: %w", err)
	}
	working, err := loadReplica(all.Kvs)
	if err != nil {
		return fmt.Errorf("cannot load the store: %w", err)
	}
	m.latest = working.snapshot(all.Header.Revision)
	m.advanced, m.waiters = make(chan struct{}), map[string]map[*waiter]struct{}{}

	changes := client.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(all.Header.Revision+1),
		clientv3.WithCreatedNotify())
	for batch := range changes {
		if err := batch.Err(); err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("cannot follow the store: %w", err))
		}
		if batch.Created {
			// A watch that starts behind takes etcd 100 ms to catch up, so allow no writes until it has started.
			loaded()
		}
		for _, event := range batch.Events {
			if err := working.apply(event); err != nil {
				return fmt.Errorf("cannot follow the store: %w", err)
			}
		}
		if n := len(batch.Events); n > 0 {
			m.publish(working.snapshot(batch.Events[n-1].Kv.ModRevision))
		}
	}
	return cmp.Or(context.Cause(ctx), errors.New("the store's watch has ended"))
}

func (m *mirror) publish(next *snapshot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest.delta.next, m.latest = next.delta, next
	m.notify(next.delta, nil)
	close(m.advanced)
	m.advanced = make(chan struct{})
}

// notify wakes the waiters whose keys are in a delta. If only is set, it wakes no other waiter.
func (m *mirror) notify(d *delta, only *waiter) {
	for _, key := range d.keys {
		for watched := range keyAndPrefixes(key) {
			if waiters := m.waiters[watched]; only == nil {
				for w := range waiters {
					w.wake()
				}
			} else if _, concerned := waiters[only]; concerned {
				only.wake()
			}
		}
	}
}

// subscribe returns a context that ends once any of keys has changed since the given snapshot. It needs no
// goroutine while it waits.
func (m *mirror) subscribe(
	ctx context.Context, after *snapshot, keys []string,
) (stale context.Context, wake context.CancelFunc) {
	stale, wake = context.WithCancel(ctx)
	w := &waiter{wake}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		if m.waiters[key] == nil {
			m.waiters[key] = map[*waiter]struct{}{}
		}
		m.waiters[key][w] = struct{}{}
	}
	for d := after.delta.next; d != nil && stale.Err() == nil; d = d.next {
		m.notify(d, w)
	}
	context.AfterFunc(stale, func() { m.unsubscribe(w, keys) })
	return stale, wake
}

func (m *mirror) unsubscribe(w *waiter, keys []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		delete(m.waiters[key], w)
		if len(m.waiters[key]) == 0 {
			delete(m.waiters, key)
		}
	}
}

func (m *mirror) current() *snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest
}

// draft returns a copy of the latest records that the caller may edit.
func (m *mirror) draft() *records {
	m.mu.Lock() // Clone is cheap, but not safe for concurrent use
	defer m.mu.Unlock()
	return m.latest.records.Clone()
}

// awaitRevision waits until the mirror has caught up with an etcd revision.
func (m *mirror) awaitRevision(ctx context.Context, revision int64) error {
	for {
		m.mu.Lock()
		reached, advanced := m.latest.revision >= revision, m.advanced
		m.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
