// Package undertaker removes a model that is being destroyed: first all that it holds,
// then all that its cloud has made for it, and then its records.
//
// It either ends or says why not. A failure shows in the model's status and is retried.
// Once force is due it waits for nothing, and lists what it could not delete.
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

	// grace is how long force waits for the cloud to open, and for other workers to leave it.
	grace = 10 * time.Second
)

var errNoCloud = errors.New("the cloud cannot be opened; `plenum engine why model provider-tracker` says why")

// API is the part of the controller that the worker uses.
type API interface {
	WatchTeardown(ctx context.Context) iter.Seq2[api.Teardown, error]
	Teardown(ctx context.Context) (api.Teardown, error)
	Dismantle(ctx context.Context, force bool) error
	FailTeardown(ctx context.Context, message string) error
	RemoveModel(ctx context.Context, leftBehind []string) error
}

// Guard controls the fortress that the cloud's other users occupy.
type Guard interface {
	Unlock() error
	Lockdown(ctx context.Context) error
}

// Config is what the worker needs.
type Config struct {
	API    API
	Guard  Guard
	Logger loggo.Logger

	// Cloud is nil while it cannot be opened, which must not keep force from working.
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
		if due = teardown.ForceAt; force {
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

// NotDead calls set with true until the model is dead. It is for flags.Manifold, and
// makes the cloud's other users leave.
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
		return u.bury(ctx, force)
	}
	if err := u.Guard.Unlock(); err != nil || life == api.Alive {
		return err
	}
	return u.API.Dismantle(ctx, force)
}

func (u undertaker) bury(ctx context.Context, force bool) error {
	err := u.destroyCloud(ctx, force)
	if err == nil {
		return u.API.RemoveModel(ctx, nil)
	}
	if !force || ctx.Err() != nil || (u.Cloud == nil && time.Since(u.began) < grace) {
		return err
	}
	left := append(u.instances(ctx), "whatever else the model has in its cloud: "+err.Error())
	u.Logger.Warningf("the model is removed by force, and leaves behind %q", left)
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

	// An instance that was still being started would outlive the model.
	if force {
		ctx, cancel := context.WithTimeout(ctx, grace)
		defer cancel()
		_ = u.Guard.Lockdown(ctx) // force goes ahead without it
	} else {
		watching.Go(func() { u.whenForced(ctx, cancel) })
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

// whenForced calls interrupt once force is due, unless ctx ends first.
func (u undertaker) whenForced(ctx context.Context, interrupt func()) {
	for teardown, err := range u.API.WatchTeardown(ctx) {
		if err == nil && !teardown.ForceAt.IsZero() {
			defer time.AfterFunc(time.Until(teardown.ForceAt), interrupt).Stop()
		}
	}
}

// instances names those that the cloud still has, if it will say.
func (u undertaker) instances(ctx context.Context) (names []string) {
	if u.Cloud == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, grace)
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
