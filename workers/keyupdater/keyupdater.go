// Package keyupdater keeps a machine's authorised SSH keys equal to its model's, and reports the machine's host keys.
package keyupdater

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

// API is the part of the controller that the worker uses.
type API interface {
	WatchKeys(ctx context.Context) iter.Seq2[api.Keys, error]
	Keys(ctx context.Context) (api.Keys, error)
	ReportKeys(ctx context.Context, report api.KeysReport) error
}

// Host is the machine's operating system.
type Host interface {
	// Authorize replaces the keys that it has authorised before. Each key is a line of an authorized_keys file.
	// The error wraps [errors.ErrUnsupported] if the host has no place for the keys.
	Authorize(ctx context.Context, keys []string) error

	// HostKeys returns the public keys of the host's SSH server, if it has one.
	HostKeys() []string
}

// Config is what [Run] needs.
type Config struct {
	API    API
	Host   Host
	Logger loggo.Logger
}

// Run makes one pass for each change, and one a minute, since a charm may install sshd or replace the file.
func Run(ctx context.Context, cfg Config) error {
	changes := reconcile.Follow(ctx, cfg.API.WatchKeys)
	defer changes.Close()
	u := updater{Config: cfg}
	for next := (time.Time{}); ; next = reconcile.Earliest(u.backoff.EndPass(), reconcile.NextResync()) {
		if err := changes.Wait(ctx, next); err != nil {
			return err
		}
		if err := u.pass(ctx); err != nil {
			return err
		}
		engine.SetHealth(ctx, u.backoff.Problem())
	}
}

type updater struct {
	Config
	backoff  reconcile.Backoff[struct{}]
	reported *api.KeysReport
	warned   bool
}

func (u *updater) pass(ctx context.Context) error {
	wanted, err := u.API.Keys(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the SSH keys: %w", err)
	}
	report := api.KeysReport{Revision: wanted.Revision, HostKeys: u.Host.HostKeys()}
	switch err := u.Host.Authorize(ctx, wanted.Authorized); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && !errors.Is(err, errors.ErrUnsupported):
		report.Failure = fmt.Sprintf("cannot update the SSH keys: %v", err)
		u.backoff.Fail(struct{}{}, errors.New(report.Failure))
	case err != nil && !u.warned: // a minimal image is no fault
		u.Logger.Warningf("the model's SSH keys are not installed: %v", err)
		u.warned = true
		fallthrough
	default:
		u.backoff.Forget(struct{}{})
	}
	if reflect.DeepEqual(u.reported, &report) {
		return nil
	}
	u.reported = &report
	return u.API.ReportKeys(ctx, report)
}
