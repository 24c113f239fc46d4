package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/juju/loggo"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	reclaimPeriod = time.Minute

	// keptRevisions is how much history compaction leaves, for a mirror that is behind.
	keptRevisions = 1000
)

// reclaimPeriodically calls reclaimSpace at random intervals. A node serves nothing while it defragments, so
// the nodes should not all do that together. In between, it compacts after each burst of writes.
func (s *Store) reclaimPeriodically(ctx context.Context, logger loggo.Logger) {
	due := time.NewTimer(rand.N(reclaimPeriod))
	defer due.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-s.compactSoon:
			err = s.compact(ctx)
		case <-due.C:
			err = errors.Join(s.finishJournals(), s.reclaimSpace(ctx))
			due.Reset(reclaimPeriod/2 + rand.N(reclaimPeriod))
		}
		if err != nil && ctx.Err() == nil {
			logger.Warningf("cannot reclaim the store's free space: %v", err)
		}
	}
}

// countWritten asks for a compaction once this node has written enough for history to matter to the file's size.
func (s *Store) countWritten(bytes int) {
	if s.uncompacted.Add(int64(bytes)) > s.quota/16 {
		select {
		case s.compactSoon <- struct{}{}:
		default:
		}
	}
}

// compact frees the space of history for reuse. etcd itself would compact only every five minutes, and its index
// never gives back memory.
func (s *Store) compact(ctx context.Context) error {
	s.uncompacted.Store(0)
	s.server.Backend().ForceCommit() // so that the size counts the latest writes
	oldest := s.mirror.current().revision
	if s.server.Backend().SizeInUse() <= s.quota/2 {
		oldest -= keptRevisions
	}
	if oldest <= max(s.server.KV().FirstRev(), 0) {
		return nil
	}
	_, err := s.client.Compact(ctx, oldest, clientv3.WithCompactPhysical())
	if errors.Is(err, rpctypes.ErrCompacted) {
		return nil
	}
	return err
}

// reclaimSpace frees the space of history and deleted records, which etcd reuses but never returns to the disk.
func (s *Store) reclaimSpace(ctx context.Context) error {
	if err := s.compact(ctx); err != nil {
		return err
	}
	s.server.Backend().ForceCommit() // so that the sizes below count the freed pages
	size, used := s.server.Backend().Size(), s.server.Backend().SizeInUse()
	if free := size - used; free > s.quota/32 && (free > used || size > s.quota && used < s.quota) {
		return s.server.Defragment()
	}
	return nil
}

// FileSize returns the size of this node's database file, with its history and free pages.
func (s *Store) FileSize() int64 { return s.server.Backend().Size() }
