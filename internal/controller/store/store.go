// Package store keeps the controller's records in an embedded etcd.
//
// Records are JSON values of registered kinds, under the prefix of a partition:
// one for each model, and one for the controller. A single etcd watch mirrors them
// all in memory. Reads see an immutable copy of that mirror, so each is a
// consistent snapshot, and waiting for a change costs etcd nothing.
//
// A partition has one head record, which every change compares and advances. So
// its changes are serial, and all that a change has read is still true when it commits.
package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync"

	"github.com/juju/loggo"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
)

const (
	// format is the version of the records that this build reads and writes.
	format    = 1
	formatKey = "format"

	maxTxnOps   = 4096
	maxTxnBytes = 10 << 20
)

// ErrNewerFormat refuses a store that a later release has written.
var ErrNewerFormat = errors.New("run a newer plenumd")

// Config says where the store is.
type Config struct {
	Dir    string
	Logger loggo.Logger
}

// Store is a running etcd and its mirror.
type Store struct {
	life   context.Context
	client *clientv3.Client
	mirror mirror

	partitions sync.Map // prefix to *Partition
}

// Run runs the store until ctx ends. Once the mirror is loaded it calls opened, which
// may use the store. An error from that ends Run.
func Run(ctx context.Context, cfg Config, opened func(*Store) error) error {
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
			cancel(errors.New("etcd has stopped"))
		case <-ctx.Done():
		}
	})
	select {
	case <-etcd.Server.ReadyNotify():
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	s := &Store{life: ctx, client: v3client.New(etcd.Server)}
	defer s.client.Close()
	if err := s.checkFormat(ctx); err != nil {
		return fmt.Errorf("cannot open the store in %s: %w", cfg.Dir, err)
	}
	return s.mirror.follow(ctx, s.client, func() {
		wg.Go(func() {
			if err := opened(s); err != nil {
				cancel(err)
			}
		})
	})
}

func etcdConfig(cfg Config) *embed.Config {
	c := embed.NewConfig()
	c.Name, c.Dir = "controller-0", cfg.Dir
	c.InitialCluster = c.InitialClusterFromName(c.Name)
	c.ListenClientUrls, c.ListenPeerUrls = []url.URL{}, []url.URL{} // it is reached in-process
	c.TickMs, c.ElectionMs = 10, 50                                 // a lone member has nobody to wait for
	c.MaxTxnOps, c.MaxRequestBytes = maxTxnOps, maxTxnBytes
	c.AutoCompactionMode, c.AutoCompactionRetention = embed.CompactorModeRevision, "1000"
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zapLogger(cfg.Logger))
	return c
}

// checkFormat stamps a new store with its format, and refuses one that is too new.
func (s *Store) checkFormat(ctx context.Context) error {
	resp, err := s.client.Txn(ctx).
		If(clientv3.Compare(clientv3.CreateRevision(formatKey), "=", 0)).
		Then(clientv3.OpPut(formatKey, strconv.Itoa(format))).
		Else(clientv3.OpGet(formatKey)).
		Commit()
	if err != nil || resp.Succeeded {
		return err
	}
	found := string(resp.Responses[0].GetResponseRange().Kvs[0].Value)
	if n, err := strconv.Atoi(found); err != nil || n > format {
		return fmt.Errorf("it has format %s, and this build reads up to %d: %w", found, format, ErrNewerFormat)
	}
	return nil
}

// Partition returns the records whose keys start with name.
func (s *Store) Partition(name string) *Partition {
	p, _ := s.partitions.LoadOrStore(name, &Partition{store: s, prefix: name + "/", turn: make(chan struct{}, 1)})
	return p.(*Partition)
}
