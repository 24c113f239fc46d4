package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/juju/loggo"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	defaultQuota  = 2 << 30
	reclaimPeriod = time.Minute

	// keptRevisions is how much history compaction leaves, for a mirror that is behind.
	keptRevisions = 1000
)

// ErrFull refuses every change while the database of any node is over its quota.
var ErrFull = errors.New("the controller's store has reached its quota")

// reclaimPeriodically calls reclaimSpace at random intervals. A node serves nothing while it defragments, so
// the nodes should not all do that together.
func (s *Store) reclaimPeriodically(ctx context.Context, logger loggo.Logger) {
	for delay := rand.N(reclaimPeriod); ; delay = reclaimPeriod/2 + rand.N(reclaimPeriod) {
		pause(ctx, delay)
		if ctx.Err() != nil {
			return
		}
		if err := s.reclaimSpace(ctx); err != nil && ctx.Err() == nil {
			logger.Warningf("cannot reclaim the store's free space: %v", err)
		}
	}
}

// reclaimSpace frees the space of history and deleted records, which etcd reuses but never returns to the disk.
// Once there is room, it also clears the alarm with which etcd has stopped writes.
func (s *Store) reclaimSpace(ctx context.Context) error {
	quota, alarms := s.server.Cfg.QuotaBackendBytes, s.server.Alarms()
	oldest := s.mirror.current().revision
	if len(alarms) == 0 && s.server.Backend().SizeInUse() <= quota/2 {
		oldest -= keptRevisions
	}
	// etcd itself would compact only every five minutes, and its index never gives back memory.
	if oldest > max(s.server.KV().FirstRev(), 0) {
		_, err := s.client.Compact(ctx, oldest, clientv3.WithCompactPhysical())
		if err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
	}
	s.server.Backend().ForceCommit() // so that the sizes below count the freed pages
	size, used := s.server.Backend().Size(), s.server.Backend().SizeInUse()
	if free := size - used; free > quota/32 && (free > used || len(alarms) > 0) {
		if err := s.server.Defragment(); err != nil {
			return err
		}
	}
	for _, alarm := range alarms {
		if alarm.Alarm == etcdserverpb.AlarmType_NOSPACE && alarm.MemberID == uint64(s.server.MemberID()) &&
			s.server.Backend().Size() < quota*9/10 {
			_, err := s.client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
			return err
		}
	}
	return nil
}
