package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

const bootstraps = 15

// timeBootstrap returns the medians of bootstraps and of bare starts of etcd, taken in turn.
func timeBootstrap(ctx context.Context, r rig.Rig) (bootstrap, etcd time.Duration, err error) {
	ours, bare := make([]time.Duration, bootstraps), make([]time.Duration, bootstraps)
	for i := range bootstraps {
		if bare[i], err = timeEtcd(ctx, r.Path(fmt.Sprint("etcd-", i))); err != nil {
			return 0, 0, err
		}
		if ours[i], err = rig.Time(func() error { return r.Bootstrap(ctx) }); err != nil {
			return 0, 0, err
		}
		if err := r.Destroy(ctx); err != nil {
			return 0, 0, err
		}
	}
	return rig.Median(ours), rig.Median(bare), nil
}

// timeEtcd starts a new etcd in this process. It uses short ticks. With a controller's ticks, etcd
// would wait ten times as long for an election that a controller skips, which would flatter bootstrap.
func timeEtcd(ctx context.Context, dir string) (time.Duration, error) {
	defer os.RemoveAll(dir)
	c := embed.NewConfig()
	c.Dir, c.TickMs, c.ElectionMs = dir, 10, 50
	c.ListenClientUrls, c.ListenPeerUrls = []url.URL{}, []url.URL{}
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	began := time.Now()
	etcd, err := embed.StartEtcd(c)
	if err != nil {
		return 0, err
	}
	defer etcd.Close()
	select {
	case <-etcd.Server.ReadyNotify():
		return time.Since(began), nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
