package hubcharms

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

const (
	// checkAge is how long an application's channel goes unchecked.
	checkAge = 24 * time.Hour

	// checkPeriod is how often the models are searched for a check that is due, or that has failed.
	checkPeriod = 15 * time.Minute

	checkTimeout = 10 * time.Second
)

// UpdatesConfig is what [RunUpdates] needs.
type UpdatesConfig struct {
	State    *state.Controller
	CacheDir string
	Logger   loggo.Logger
}

// RunUpdates keeps can-upgrade-to current until ctx ends. It refreshes no application. A controller works well without
// its hub, so a failure is only logged.
func RunUpdates(ctx context.Context, cfg UpdatesConfig) error {
	for sleep.For(ctx, checkPeriod) == nil {
		if err := CheckChannels(ctx, cfg, time.Now().Add(-checkAge)); err != nil && ctx.Err() == nil {
			cfg.Logger.Infof("cannot check for newer charms: %v", err)
		}
	}
	return nil
}

// CheckChannels asks each model's hub, in one batch, about the channels that were last checked before a time.
func CheckChannels(ctx context.Context, cfg UpdatesConfig, checkedBefore time.Time) error {
	models, err := cfg.State.Models(ctx)
	for _, summary := range models {
		m, failure := cfg.State.Model(summary.UUID)
		if failure == nil {
			failure = checkModel(ctx, Config{Model: m, CacheDir: cfg.CacheDir}, checkedBefore)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("model %q: %w", summary.Name, failure))
		}
	}
	return err
}

func checkModel(ctx context.Context, cfg Config, checkedBefore time.Time) error {
	due, err := state.Read(cfg.Model, func(v state.View) ([]state.Follower, error) {
		return v.Followers(checkedBefore), nil
	})
	if err != nil || len(due) == 0 {
		return err
	}
	s, err := Open(cfg)
	if err != nil {
		return err
	}
	queries := make([]charmhub.Query, len(due))
	for i, f := range due {
		// Both were checked when they were stored.
		channel, _ := charmhub.ParseChannel(f.Channel)
		base, _ := charmhub.ParseBase(f.Base, f.URL.Architecture)
		queries[i] = charmhub.Query{Name: f.URL.Name, Channel: channel, Base: base}
	}
	asking, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	answers, err := s.hub.Refresh(asking, queries)
	if err != nil {
		return err
	}
	return cfg.Model.Change(ctx, func(t *state.Txn) error {
		for i, answer := range answers {
			var head state.ChannelHead // a channel that the hub cannot answer for offers nothing
			if answer.Err == nil {
				head = headOf(answer.Release)
			}
			t.SetChannelHead(due[i], head)
		}
		return nil
	})
}

func headOf(r charmhub.Release) state.ChannelHead {
	head := state.ChannelHead{Revision: r.Revision, Resources: map[string]params.CharmResource{}}
	for _, resource := range r.Resources {
		head.Resources[resource.Name] = Describe(resource)
	}
	return head
}

// Describe returns a resource in the form that clients know.
func Describe(r charmhub.Resource) params.CharmResource {
	fingerprint, _ := hex.DecodeString(r.Download.SHA384) // a download is checked against the text itself
	return params.CharmResource{
		ResourceMeta: params.ResourceMeta{Name: r.Name, Type: r.Type, Path: r.Filename, Description: r.Description},
		Origin:       params.OriginHub, Revision: r.Revision, Fingerprint: fingerprint, Size: r.Download.Size,
	}
}
