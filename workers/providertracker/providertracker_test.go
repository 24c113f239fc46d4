package providertracker_test

import (
	"context"
	"errors"
	"iter"
	"testing"
	"testing/synctest"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/providertracker"
)

type model struct {
	workertest.Watched[provider.Config]
}

func (m *model) WatchProvider(ctx context.Context) iter.Seq2[provider.Config, error] {
	return m.Watch(ctx)
}

func (m *model) Provider(ctx context.Context) (config provider.Config, err error) {
	for config, err = range m.Watch(ctx) {
		break
	}
	return config, err
}

// recorder is a provider whose clouds say which config they were opened with.
type recorder struct{ providertest.Fake }

type cloud struct {
	provider.Cloud
	size string
}

func (r *recorder) Open(ctx context.Context, cfg provider.Config) (provider.Cloud, error) {
	opened, err := r.Fake.Open(ctx, cfg)
	return cloud{opened, cfg.Settings["size"]}, err
}

func config(size string, more ...string) provider.Config {
	c := provider.Config{Type: "fake", ModelUUID: "uuid", Settings: map[string]string{"size": size}}
	for _, key := range more {
		c.Settings[key] = "set"
	}
	return c
}

func TestTheLastGoodConfigIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, fake, offered := &model{}, &recorder{}, make(chan *providertracker.Tracker, 2)
		workertest.Start(t, func(ctx context.Context, cfg providertracker.Config) error {
			return providertracker.Run(ctx, cfg, func(t *providertracker.Tracker) { offered <- t })
		}, providertracker.Config{API: m, Providers: provider.Registry{"fake": fake}})
		synctest.Wait()
		workertest.Want(t, "offers with no config", len(offered), 0)

		m.Set(config("1"))
		tracker := <-offered
		for _, step := range []struct {
			what   string
			config provider.Config
			want   string
		}{
			{"a change", config("2"), "2"},
			{"an invalid change", config("3", providertest.InvalidSetting), "2"},
			{"a change to a fixed setting", config("4", providertest.FixedSetting), "2"},
			{"another provider", provider.Config{Type: "other"}, "2"},
			{"no config", provider.Config{}, "2"},
			{"a good config again", config("5"), "5"},
		} {
			m.Set(step.config)
			got, err := tracker.Cloud(t.Context()) // with no wait for the watch
			if err != nil || got.(cloud).size != step.want {
				t.Errorf("after %s: got %v, %v; want the size %s", step.what, got, err, step.want)
			}
			synctest.Wait()
		}
		workertest.Want(t, "opens", len(fake.Calls(providertest.Call{Method: "Open"})), 3)
		workertest.Want(t, "further offers", len(offered), 0)
	})
}

func TestACloudThatNeverOpenedIsTheWorkersError(t *testing.T) {
	m, fake, down := &model{}, &providertest.Fake{}, errors.New("down")
	m.Set(config("1"))
	fake.Before(providertest.Call{Method: "Open"}, providertest.Fail(down))
	err := providertracker.Run(t.Context(),
		providertracker.Config{API: m, Providers: provider.Registry{"fake": fake}}, nil)
	if !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
}
