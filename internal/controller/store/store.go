package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/juju/loggo"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
)

const (
	// headName is the key, in each partition, that holds the partition's revision.
	headName = "head"

	maxTxnOps   = 4096
	maxTxnBytes = 10 << 20
)

// Config configures a store.
type Config struct {
	Dir    string
	Logger loggo.Logger

	// Peering is zero for a node that has always been alone.
	Peering Peering

	// Quota bounds the size of the records, in bytes; see [Usage]. The default is 2 GiB.
	Quota int64

	// Conversions lead from format 1 to the latest. [Store.Upgrade] runs the ones that the store still needs.
	Conversions []Conversion
}

// Store is a running etcd and its mirror.
type Store struct {
	life    context.Context
	end     context.CancelCauseFunc
	server  *etcdserver.EtcdServer
	client  *clientv3.Client
	mirror  mirror
	peering Peering

	quota       int64
	uncompacted atomic.Int64 // the bytes that this node has written since it last compacted
	compactSoon chan struct{}

	// term ends when etcd elects a new leader, because requests to the old leader will never be answered.
	term atomic.Pointer[context.Context]

	interceptor atomic.Pointer[Interceptor]
	conversions []Conversion
	partitions  sync.Map // prefix to *Partition
}

// Run runs the store until ctx ends. Once the mirror is loaded it calls opened, which may use the store. If
// opened returns an error, Run returns that error.
func Run(ctx context.Context, cfg Config, opened func(*Store) error) error {
	_, statErr := os.Stat(filepath.Join(cfg.Dir, "member"))
	etcd, err := embed.StartEtcd(etcdConfig(cfg))
	if err != nil {
		return fmt.Errorf("cannot start the store in %s: %w", cfg.Dir, err)
	}
	defer etcd.Close()

	ctx, cancel := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel(nil)
	wg.Go(func() {
		select {
		case <-etcd.Server.StopNotify():
			cancel(cfg.Peering.stopped())
		case <-ctx.Done():
		}
	})
	s := &Store{
		life: ctx, end: cancel, server: etcd.Server, client: v3client.New(etcd.Server), peering: cfg.Peering,
		conversions: cfg.Conversions, quota: cmp.Or(cfg.Quota, defaultQuota), compactSoon: make(chan struct{}, 1),
	}
	defer s.client.Close()
	if s.Alone() && errors.Is(statErr, fs.ErrNotExist) {
		s.electSelf(ctx)
	}
	if err := s.awaitReady(ctx); err != nil {
		return err
	}
	if _, err := s.format(ctx); err != nil {
		return fmt.Errorf("cannot open the store in %s: %w", cfg.Dir, err)
	}
	if err := s.advertise(ctx); err != nil {
		return fmt.Errorf("cannot record the store's address for peers: %w", err)
	}
	wg.Go(s.followElections())
	return s.mirror.follow(ctx, s.client, func() {
		wg.Go(func() { s.reclaimPeriodically(ctx, cfg.Logger) })
		wg.Go(func() {
			if err := opened(s); err != nil {
				cancel(err)
			}
		})
	})
}

// Stop ends Run with an error.
func (s *Store) Stop(cause error) { s.end(cause) }

// Interceptor runs in place of a partition's commit. It may fail before or after it calls commit.
type Interceptor func(commit func() error) error

// Intercept lets a test inject a fault at any write. A nil interceptor removes the current one.
func (s *Store) Intercept(i Interceptor) { s.interceptor.Store(&i) }

// commitStep is commit for a transaction that changes a partition or its journal, and which a test may intercept.
func (s *Store) commitStep(conditions []clientv3.Cmp, ops ...clientv3.Op) (succeeded bool, err error) {
	commit := func() (err error) {
		succeeded, err = s.commit(conditions, ops...)
		return err
	}
	if i := s.interceptor.Load(); i != nil && *i != nil {
		err = (*i)(commit)
	} else {
		err = commit()
	}
	return succeeded, err
}

func etcdConfig(cfg Config) *embed.Config {
	c := embed.NewConfig()
	c.Dir, c.QuotaBackendBytes = cfg.Dir, -1 // see quota.go
	c.ListenClientUrls = []url.URL{}         // clients connect in-process
	cfg.Peering.configure(c)
	c.MaxTxnOps, c.MaxRequestBytes = maxTxnOps+1, maxTxnBytes // one more, to clear a journal
	c.SnapshotCount, c.SnapshotCatchUpEntries = 1000, 1000    // etcd keeps this much of its log in memory
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zapLogger(cfg.Logger))
	return c
}

// Partition returns the records whose keys start with name.
func (s *Store) Partition(name string) *Partition {
	p, _ := s.partitions.LoadOrStore(name, &Partition{store: s, prefix: name + "/", lock: make(chan struct{}, 1)})
	return p.(*Partition)
}
