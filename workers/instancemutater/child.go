package instancemutater

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/juju/collections/set"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

// child manages the profiles of one instance.
type child struct {
	*mutater
	machine api.MachineProfiles
}

// run checks the instance at each change and once a minute. It retries failures itself, rather than leaving them to
// the engine, so that a change of profiles does not wait for the backoff.
func (c *child) run(ctx context.Context) {
	defer c.backoff.Forget(c)
	for ctx.Err() == nil {
		next, err := reconcile.NextResync(), c.converge(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			c.backoff.Forget(c)
		default:
			reportErr := c.report(ctx, api.StatusError, err.Error(), c.machine.Wanted)
			c.Logger.Errorf("machine %s: %v", c.machine.Machine, errors.Join(err, reportErr))
			next = c.backoff.Fail(c, err)
			err = reconcile.WithRetry(fmt.Errorf("machine %s: %w", c.machine.Machine, err), next)
		}
		engine.SetHealth(ctx, err)
		c.waitForChange(ctx, next)
	}
}

// waitForChange returns when the instance needs other profiles, or at the deadline.
func (c *child) waitForChange(ctx context.Context, deadline time.Time) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for machines := range c.machines.Watch(ctx) {
		latest := machines[c.machine.Machine]
		if latest.Instance == c.machine.Instance && !reflect.DeepEqual(latest.Wanted, c.machine.Wanted) {
			c.machine.Wanted = latest.Wanted
			return
		}
	}
}

func (c *child) converge(ctx context.Context) error {
	cloud, err := c.Cloud(ctx)
	if err != nil {
		return err
	}
	lxd, has := cloud.(provider.Profiles)
	if !has {
		return errors.New("the cloud no longer supports LXD profiles")
	}
	wanted, names := slices.Clone(c.machine.Wanted), slices.Clone(lxd.RequiredProfiles())
	var profiles []provider.Profile
	for i, p := range wanted {
		wanted[i].Name = lxd.ProfileName(p.Application, p.Revision)
		names, profiles = append(names, wanted[i].Name), append(profiles, wanted[i].Profile)
	}
	var actual []string
	err = c.metrics.Call(ctx, "read", func(ctx context.Context) (err error) {
		actual, err = lxd.InstanceProfiles(ctx, c.machine.Instance)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot read the instance's profiles: %w", err)
	}

	if c.nameIsReused(wanted) || !maps.Equal(set.NewStrings(actual...), set.NewStrings(names...)) {
		if c.machine.Status != api.StatusError {
			if err := c.report(ctx, api.StatusIdle, "", nil); err != nil {
				return err
			}
		}
		if err := c.apply(ctx, lxd, profiles); err != nil {
			return fmt.Errorf("cannot apply the profiles %q: %w", names, err)
		}
	}
	sameCharm := func(a, b api.CharmProfile) bool { return a.Name == b.Name && a.Charm == b.Charm }
	if c.machine.Status == api.StatusApplied && slices.EqualFunc(c.machine.Applied, wanted, sameCharm) {
		return nil
	}
	return c.report(ctx, api.StatusApplied, "", wanted)
}

// nameIsReused reports whether a profile has the same name as another charm's profile, as
// when an application has been removed and deployed again.
func (c *child) nameIsReused(wanted []api.CharmProfile) bool {
	return slices.ContainsFunc(wanted, func(w api.CharmProfile) bool {
		return slices.ContainsFunc(c.machine.Applied, func(a api.CharmProfile) bool {
			return a.Name == w.Name && a.Charm != w.Charm
		})
	})
}

func (c *child) apply(ctx context.Context, lxd provider.Profiles, profiles []provider.Profile) error {
	if err := wrench.At(ctx, "apply-profiles"); err != nil {
		return err
	}
	c.Logger.Infof("changing the profiles of machine %s", c.machine.Machine)
	return c.metrics.Call(ctx, "set", func(ctx context.Context) error {
		return lxd.SetProfiles(ctx, c.machine.Instance, profiles)
	})
}

// report sets the modification status, unless the machine has never had a charm's profile.
func (c *child) report(ctx context.Context, code api.StatusCode, message string, profiles []api.CharmProfile) error {
	if c.machine.Status == "" && len(c.machine.Wanted) == 0 {
		return nil
	}
	c.machine.Status = api.StatusPending // the status is unknown if the reply is lost
	err := c.API.SetProfileResult(ctx, api.ProfileResult{
		Machine: c.machine.Machine, Instance: c.machine.Instance, Profiles: profiles,
		Status: api.Status{Code: code, Message: message},
	})
	if err != nil {
		return fmt.Errorf("cannot set the modification status: %w", err)
	}
	c.machine.Status = code
	if code == api.StatusApplied {
		c.machine.Applied = profiles
	}
	return nil
}
