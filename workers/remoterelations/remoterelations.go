// Package remoterelations carries relation data between a model and the offers that it consumes. It runs only for
// the consuming model. It dials each offer's controller, even when that is the model's own controller.
package remoterelations

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/juju/loggo"
	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/internal/reconcile"
)

// maxDelay caps the backoff. It is short, because a retry is the only way to learn that the offer's controller is
// back.
const maxDelay = 10 * time.Second

// API is the part of the model's own controller that the worker uses.
type API interface {
	Watch(ctx context.Context) iter.Seq2[[]api.Link, error]
	WatchSide(ctx context.Context, link string) iter.Seq2[api.Side, error]
	Receive(ctx context.Context, side api.Side) error
	Fail(ctx context.Context, failure api.Failure) error
	Move(ctx context.Context, move api.LinkMove) error
	End(ctx context.Context, link string) error
}

// Config is what the worker needs.
type Config struct {
	API    API
	Logger loggo.Logger
}

// Run runs a relay for each of the model's links to an offer. A link that fails does not delay the others.
func Run(ctx context.Context, cfg Config) error {
	var relays sync.WaitGroup
	defer relays.Wait()
	ctx, stopAll := context.WithCancel(ctx)
	defer stopAll()

	running := map[string]context.CancelFunc{}
	for links, err := range cfg.API.Watch(ctx) {
		if err != nil {
			return err
		}
		for name, stop := range running {
			if !slices.ContainsFunc(links, func(link api.Link) bool { return link.Name == name }) {
				stop()
				delete(running, name)
			}
		}
		for _, link := range links {
			if running[link.Name] == nil {
				ctx, stop := context.WithCancel(ctx)
				running[link.Name] = stop
				relays.Go(func() { (&relay{Config: cfg, link: link}).run(ctx) })
			}
		}
	}
	return nil
}

// relay carries the data of one link, and reconnects after a failure.
type relay struct {
	Config
	link     api.Link
	failures int // since the offer last answered
}

func (r *relay) run(ctx context.Context) {
	for {
		err := r.connect(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		r.failures++
		if r.failures == 1 {
			r.Logger.Warningf("the link to an offer of model %s is down: %v", r.link.ModelUUID, err)
		}
		// If the model's own controller cannot be told, the whole worker is about to stop.
		_ = r.API.Fail(ctx, api.Failure{Name: r.link.Name, Message: err.Error()})
		select {
		case <-time.After(min(reconcile.Delay(r.failures), maxDelay)):
		case <-ctx.Done():
			return
		}
	}
}

// connect dials the offer, and exchanges data until the connection fails. It returns nil once the link has ended
// for good.
func (r *relay) connect(ctx context.Context) error {
	conn, err := r.dial(ctx)
	modelGone := errors.Is(err, api.ErrModelNotFound) // a migrated model gives a redirect instead
	if err == nil {
		defer conn.Close()
		err = r.exchange(ctx, conn.Offer())
	}
	if modelGone || errors.Is(err, api.ErrDead) {
		return r.API.End(ctx, r.link.Name)
	}
	return err
}

// dial follows one redirect. If the model has moved again since, the next attempt follows the next redirect.
func (r *relay) dial(ctx context.Context) (*api.Conn, error) {
	conn, err := api.Dial(ctx, r.link.Info())
	redirect, moved := errors.AsType[*api.MovedError](err)
	if !moved {
		return conn, err
	}
	r.Logger.Infof("following model %s: %v", r.link.ModelUUID, redirect)
	if err := r.API.Move(ctx, api.LinkMove{Link: r.link.Name, To: redirect.To}); err != nil {
		return nil, err
	}
	r.link.Controller = redirect.To
	return api.Dial(ctx, r.link.Info())
}

// exchange sends each model's side of the relation to the other model, whenever that side changes.
func (r *relay) exchange(ctx context.Context, offer api.OfferClient) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return forward(ctx, r.API.WatchSide(ctx, r.link.Name), offer.Receive) })
	group.Go(func() error {
		return forward(ctx, offer.WatchSide(ctx), func(ctx context.Context, side api.Side) error {
			side.Link = r.link.Name // an offer must not be able to write to another link
			err := r.API.Receive(ctx, side)
			if err == nil {
				r.failures = 0
			}
			return err
		})
	})
	group.Go(func() error { return r.learnAddresses(ctx, offer) })
	return group.Wait()
}

// learnAddresses records new addresses of the offer's controller. It never removes an address, because an address
// that the user gave may be the only one reachable from here.
func (r *relay) learnAddresses(ctx context.Context, offer api.OfferClient) error {
	for addresses, err := range offer.WatchAddresses(ctx) {
		if err != nil {
			return err
		}
		to := r.link.Controller
		fresh := slices.DeleteFunc(addresses, func(address string) bool {
			return slices.Contains(to.Addresses, address)
		})
		if len(fresh) == 0 {
			continue
		}
		to.Addresses = slices.Concat(to.Addresses, fresh)
		if err := r.API.Move(ctx, api.LinkMove{Link: r.link.Name, To: to}); err != nil {
			return err
		}
		r.link.Controller.Addresses = to.Addresses
	}
	return ctx.Err()
}

func forward(ctx context.Context, from iter.Seq2[api.Side, error], to func(context.Context, api.Side) error) error {
	for side, err := range from {
		if err == nil {
			err = to(ctx, side)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
