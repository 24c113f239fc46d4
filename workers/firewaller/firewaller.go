// Package firewaller keeps a cloud's firewall rules in step with the opened ports of a model's exposed
// applications.
package firewaller

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/juju/collections/set"
	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchIngress(ctx context.Context) iter.Seq2[api.Ingress, error]
	Ingress(ctx context.Context) (api.Ingress, error)
	SetIngressResult(ctx context.Context, result api.IngressResult) error
}

// Config is what the worker needs.
type Config struct {
	API        API
	Cloud      func(context.Context) (provider.Cloud, error)
	Logger     loggo.Logger
	Registerer prometheus.Registerer
}

// Run makes one pass over the rules for each change, and one a minute, until ctx ends. If the cloud has no
// firewall, Run returns nil at once.
func Run(ctx context.Context, cfg Config) error {
	cloud, err := cfg.Cloud(ctx)
	if _, has := cloud.(provider.Firewall); err != nil || !has {
		return err
	}
	changes := reconcile.Follow(ctx, cfg.API.WatchIngress)
	defer changes.Close()
	f := firewaller{Config: cfg}
	f.metrics = reconcile.NewMetrics(cfg.Registerer, "firewaller", "machines", &f.backoff)
	var next time.Time
	for {
		if err := changes.Wait(ctx, next); err != nil {
			return err
		}
		cloud, err := cfg.Cloud(ctx)
		firewall, has := cloud.(provider.Firewall)
		if err != nil || !has {
			return err
		}
		if err := f.pass(ctx, firewall); err != nil {
			return err
		}
		next = reconcile.Earliest(f.backoff.EndPass(), f.listBackoff.EndPass(), reconcile.NextResync())
		engine.SetHealth(ctx, errors.Join(f.listBackoff.Problem(), f.backoff.Problem()))
	}
}

type firewaller struct {
	Config
	backoff     reconcile.Backoff[change]
	listBackoff reconcile.Backoff[struct{}]
	metrics     reconcile.Metrics
	reported    *api.IngressResult
}

// change is the key for backoff. It includes the rules, so that a machine's next change, which may close a port,
// does not wait for the backoff of an earlier one.
type change struct{ machine, rules string }

func (f *firewaller) pass(ctx context.Context, firewall provider.Firewall) error {
	wanted, err := f.API.Ingress(ctx)
	if err != nil {
		return err
	}
	result := api.IngressResult{Revision: wanted.Revision, Failures: map[string]string{}}
	var actual map[string][]provider.Rule
	err = f.metrics.Call(ctx, "list", func(ctx context.Context) (err error) {
		actual, err = firewall.Rules(ctx)
		return err
	})
	if err != nil {
		err = fmt.Errorf("cannot read the firewall's rules: %w", err)
		f.listBackoff.Fail(struct{}{}, err)
		for machine := range wanted.Rules {
			result.Failures[machine] = err.Error()
		}
	} else {
		f.converge(ctx, firewall, actual, wanted.Rules, result.Failures)
	}

	last := f.reported
	if last != nil && last.Revision == result.Revision && maps.Equal(last.Failures, result.Failures) {
		return nil
	}
	f.reported = &result
	return f.API.SetIngressResult(ctx, result)
}

// converge sets the rules of each machine where they differ, and closes the ports of
// machines that have gone.
func (f *firewaller) converge(
	ctx context.Context, firewall provider.Firewall, actual, wanted map[string][]provider.Rule,
	failures map[string]string,
) {
	present := machinesOf(wanted)
	gone := machinesOf(actual).Difference(present)
	// Removed machines come first, because another machine may have their address by now.
	for _, machine := range slices.Concat(gone.SortedValues(), present.SortedValues()) {
		rules := wanted[machine]
		if maps.Equal(setOf(actual[machine]), setOf(rules)) {
			continue
		}
		c := change{machine, fmt.Sprint(rules)}
		if !f.backoff.Due(c) {
			failures[machine] = f.reported.Failures[machine]
			continue
		}
		f.Logger.Infof("setting the firewall rules of machine %s to %v", machine, rules)
		err := f.metrics.Call(ctx, "set", func(ctx context.Context) error {
			return firewall.SetRules(ctx, machine, rules)
		})
		if err != nil {
			failures[machine] = fmt.Sprintf("cannot set the firewall's rules: %v", err)
			f.Logger.Errorf("machine %s: %s", machine, failures[machine])
			f.backoff.Fail(c, fmt.Errorf("machine %s: %s", machine, failures[machine]))
		} else {
			f.backoff.Forget(c)
		}
	}
}

func machinesOf(rules map[string][]provider.Rule) set.Strings {
	return set.NewStrings(slices.Collect(maps.Keys(rules))...)
}

func setOf(rules []provider.Rule) set.Strings {
	texts := set.NewStrings()
	for _, rule := range rules {
		texts.Add(fmt.Sprintf("%#v", rule))
	}
	return texts
}
