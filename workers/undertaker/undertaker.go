// Package undertaker removes a model that is being destroyed: first the model's contents, then its resources in the
// cloud, and then its records.
//
// A failure shows in the model's status and is retried. Once the deadline of a forced removal has passed, the
// worker stops waiting, removes the model, and lists what it could not delete.
package undertaker

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

const (
	// cloudTimeout bounds one attempt to delete what the model has in its cloud.
	cloudTimeout = 5 * time.Minute

	// forceGrace is how long a forced removal waits for the cloud to open, and for other workers to stop using it.
	forceGrace = 10 * time.Second
)

var errNoCloud = errors.New("cannot open the cloud; run `plenum engine why model provider-tracker` to see why")

// API is the part of the controller that the worker uses.
type API interface {
	WatchTeardown(ctx context.Context) iter.Seq2[api.Teardown, error]
	Teardown(ctx context.Context) (api.Teardown, error)
	Dismantle(ctx context.Context, force bool) error
	FailTeardown(ctx context.Context, message string) error
	RemoveModel(ctx context.Context, leftBehind []string) error
}

// Guard controls the fortress in which the other workers that use the cloud run.
type Guard interface {
	Unlock() error
	Lockdown(ctx context.Context) error
}

// Config is what the worker needs.
type Config struct {
	API    API
	Guard  Guard
	Logger loggo.Logger

	// Cloud is nil while the cloud cannot be opened. A forced removal works without it.
	Cloud func(context.Context) (provider.Cloud, error)
}

// Run follows the model's life, and returns once the model is removed.
func Run(ctx context.Context, cfg Config) error {
	changes := reconcile.Follow(ctx, cfg.API.WatchTeardown)
	defer changes.Close()
	u := undertaker{Config: cfg, began: time.Now()}
	for due, failures := (time.Time{}), 0; ; {
		if err := changes.Wait(ctx, due); err != nil {
			return err
		}
		teardown, err := cfg.API.Teardown(ctx)
		if err != nil {
			return err
		}
		force := !teardown.ForceAt.IsZero() && !time.Now().Before(teardown.ForceAt)
		due = teardown.ForceAt
		if force {
			due = time.Time{}
		}

		switch err := u.pass(ctx, teardown.Life, force); {
		case err == nil && teardown.Life == api.Dead:
			return nil
		case err == nil:
			failures = 0
		case ctx.Err() != nil, errors.Is(err, api.ErrConnectionLost):
			return err
		default:
			failures++
			due = reconcile.Earliest(due, time.Now().Add(reconcile.Delay(failures)))
			cfg.Logger.Errorf("cannot destroy the model yet: %v", err)
			if err := cfg.API.FailTeardown(ctx, err.Error()); err != nil {
				return err
			}
		}
	}
}

// NotDead calls set with true until the model is dead. It is meant for flags.Manifold: the flag stops the other
// workers that use the cloud.
func NotDead(ctx context.Context, model API, set func(bool)) error {
	for teardown, err := range model.WatchTeardown(ctx) {
		if err != nil {
			return err
		}
		set(teardown.Life != api.Dead)
	}
	return nil
}

type undertaker struct {
	Config
	began time.Time
}

func (u undertaker) pass(ctx context.Context, life api.Life, force bool) error {
	if life == api.Dead {
		return u.removeModel(ctx, force)
	}
	if err := u.Guard.Unlock(); err != nil || life == api.Alive {
		return err
	}
	return u.API.Dismantle(ctx, force)
}

// removeModel deletes a dead model's cloud resources and then its records. With force, it removes the records
// even if resources remain.
func (u undertaker) removeModel(ctx context.Context, force bool) error {
	err := u.destroyCloud(ctx, force)
	if err == nil {
		return u.API.RemoveModel(ctx, nil)
	}
	if !force || ctx.Err() != nil || (u.Cloud == nil && time.Since(u.began) < forceGrace) {
		return err
	}
	left := append(u.remainingInstances(ctx), "whatever else the model has in its cloud: "+err.Error())
	u.Logger.Warningf("removing the model by force, which leaves behind %q", left)
	return u.API.RemoveModel(ctx, left)
}

func (u undertaker) destroyCloud(ctx context.Context, force bool) error {
	if u.Cloud == nil {
		return errNoCloud
	}
	ctx, cancel := context.WithTimeout(ctx, cloudTimeout)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()

	// Lock out the other workers first, or an instance that is still being started would outlive the model.
	if force {
		ctx, cancel := context.WithTimeout(ctx, forceGrace)
		defer cancel()
		_ = u.Guard.Lockdown(ctx) // a forced removal goes ahead even if this fails
	} else {
		watching.Go(func() { u.interruptWhenForced(ctx, cancel) })
		if err := u.Guard.Lockdown(ctx); err != nil {
			return fmt.Errorf("other workers are still using the cloud: %w", err)
		}
	}
	cloud, err := u.Cloud(ctx)
	if err != nil {
		return err
	}
	if err = wrench.At(ctx, "destroy-cloud"); err == nil {
		err = cloud.Destroy(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot delete what the model has in its cloud: %w", err)
	}
	return nil
}

// interruptWhenForced calls interrupt at the deadline of a forced removal, unless ctx ends first.
func (u undertaker) interruptWhenForced(ctx context.Context, interrupt func()) {
	for teardown, err := range u.API.WatchTeardown(ctx) {
		if err == nil && !teardown.ForceAt.IsZero() {
			defer time.AfterFunc(time.Until(teardown.ForceAt), interrupt).Stop()
		}
	}
}

// remainingInstances describes the instances that the cloud still has. It returns nil if they cannot be listed.
func (u undertaker) remainingInstances(ctx context.Context) (names []string) {
	if u.Cloud == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, forceGrace)
	defer cancel()
	cloud, err := u.Cloud(ctx)
	if err != nil {
		return nil
	}
	instances, _ := cloud.Instances(ctx)
	for _, instance := range instances {
		names = append(names, fmt.Sprintf("the instance %s of machine %s", instance.ID, instance.Machine))
	}
	return names
}
