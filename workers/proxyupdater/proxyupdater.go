// Package proxyupdater keeps an agent's proxy settings equal to its model's.
//
// It changes nothing process-wide, because one process may run many agents. Code that should use the proxy reads
// the agent's [Settings].
package proxyupdater

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/net/http/httpproxy"

	"github.com/plenum-agents/plenum/agent/api"
)

// API is what the worker needs of the controller.
type API interface {
	WatchModel(ctx context.Context) iter.Seq2[api.Model, error]
}

// Config is what [Run] needs.
type Config struct {
	API      API
	Settings *Settings

	// AptConfig, if set, is the path of a file in apt.conf.d to which the settings are also written.
	AptConfig string
}

// Run copies the model's proxy settings to cfg.Settings whenever they change. The last settings stay in force after
// Run returns.
func Run(ctx context.Context, cfg Config) error {
	for model, err := range cfg.API.WatchModel(ctx) {
		if err != nil {
			return fmt.Errorf("cannot watch the proxy settings: %w", err)
		}
		cfg.Settings.proxy.Store(&model.Proxy)
		if cfg.AptConfig == "" {
			continue
		}
		if err := writeAptConfig(cfg.AptConfig, model.Proxy); err != nil {
			return fmt.Errorf("cannot write the proxy settings for apt: %w", err)
		}
	}
	return nil
}

// Settings is one agent's current proxy. The zero value means no proxy. It is safe
// for concurrent use.
type Settings struct {
	proxy atomic.Pointer[api.Proxy]
}

// Get returns the current settings.
func (s *Settings) Get() api.Proxy {
	if proxy := s.proxy.Load(); proxy != nil {
		return *proxy
	}
	return api.Proxy{}
}

// ProxyFunc is for the Proxy field of an [http.Transport]. It follows the rules of
// [http.ProxyFromEnvironment], but with the current settings in place of the environment.
func (s *Settings) ProxyFunc(req *http.Request) (*url.URL, error) {
	proxy := s.Get()
	rules := httpproxy.Config{HTTPProxy: proxy.HTTP, HTTPSProxy: proxy.HTTPS, NoProxy: proxy.NoProxy}
	return rules.ProxyFunc()(req.URL)
}
