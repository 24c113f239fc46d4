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
	defaultQuota = 2 << 30
	tidyPeriod   = time.Minute

	// keptRevisions is the history that is left for a mirror that lags.
	keptRevisions = 1000
)

// ErrFull refuses every change while the database of any node is over its quota.
var ErrFull = errors.New("the controller's store has reached its quota")

// keepTidy calls tidy at odd times, since a node serves nothing while it defragments.
func (s *Store) keepTidy(ctx context.Context, logger loggo.Logger) {
	for delay := rand.N(tidyPeriod); ; delay = tidyPeriod/2 + rand.N(tidyPeriod) {
		if pause(ctx, delay); ctx.Err() != nil {
			return
		}
		if err := s.tidy(ctx); err != nil && ctx.Err() == nil {
			logger.Warningf("cannot reclaim the store's free space: %v", err)
		}
	}
}

// tidy gives back the space of history and deleted records, which etcd reuses but never
// frees. It also lifts the alarm with which etcd has stopped writes, once there is room.
func (s *Store) tidy(ctx context.Context) error {
	quota, alarms := s.server.Cfg.QuotaBackendBytes, s.server.Alarms()
	oldest := s.mirror.current().revision
	if len(alarms) == 0 && s.server.Backend().SizeInUse() <= quota/2 {
		oldest -= keptRevisions
	}
	// etcd itself would do this only every five minutes, and its index keeps the memory that it grew to.
	if oldest > max(s.server.KV().FirstRev(), 0) {
		_, err := s.client.Compact(ctx, oldest, clientv3.WithCompactPhysical())
		if err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
	}
	s.server.Backend().ForceCommit() // which counts the freed pages
	size, used := s.server.Backend().Size(), s.server.Backend().SizeInUse()
	if free := size - used; free > quota/32 && (free > used || len(alarms) > 0) {
		if err := s.server.Defragment(); err != nil {
			return err
		}
	}
	for _, alarm := range alarms {
		if alarm.Alarm == etcdserverpb.AlarmType_NOSPACE && alarm.MemberID == uint64(s.server.MemberID()) && s.server.Backend().Size() < quota*9/10 {
			_, err := s.client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
			return err
		}
	}
	return nil
}
