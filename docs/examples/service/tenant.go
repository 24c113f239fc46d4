package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/periodic"
)

// Tenant is one tenant's settings.
type Tenant struct {
	Report string `json:"report"` // the file that gets the number of the tenant's orders
}

// reporter returns the manifold of each tenant, which writes its report once a minute.
func reporter(orders *Orders) func(string, Tenant) dependency.Manifold {
	return func(name string, tenant Tenant) dependency.Manifold {
		report := func(ctx context.Context) error {
			n, err := orders.Count(ctx, name)
			if err != nil {
				return err
			}
			return os.WriteFile(tenant.Report, fmt.Appendf(nil, "%d orders\n", n), 0o600)
		}
		return periodic.Manifold(engine.Fixed(periodic.Config{Job: report, Period: time.Minute}))
	}
}
