package controller

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// reportUsage shows how full the store is, as metrics and as the health of its worker, until the store stops.
func reportUsage(ctx context.Context, s *store.Store, registerer prometheus.Registerer) {
	if registerer != nil {
		gauge := func(name, help string, read func() int64) prometheus.Collector {
			opts := prometheus.GaugeOpts{Name: name, Help: help}
			return prometheus.NewGaugeFunc(opts, func() float64 { return float64(read()) })
		}
		registerer.MustRegister(
			gauge("plenum_store_used_bytes", "What the store's records count against its quota.",
				func() int64 { return s.Usage().Bytes }),
			gauge("plenum_store_quota_bytes", "The store's quota.", func() int64 { return s.Usage().Quota }),
			gauge("plenum_store_file_bytes", "The size of this node's database file.", s.FileSize),
		)
	}
	s.FollowUsage(func(u store.Usage) { engine.SetHealth(ctx, u.Problem()) })
}
