package charmhub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/names/v4"
	"golang.org/x/net/http/httpproxy"

	"github.com/plenum-agents/plenum/internal/base/sleep"
)

// DefaultURL is the public Charmhub.
const DefaultURL = "https://api.charmhub.io"

const (
	connectTimeout = 5 * time.Second
	silenceTimeout = 30 * time.Second // for each part of a reply; a whole download has no limit
)

// IsDirectory reports whether a location names an offline hub.
func IsDirectory(location string) bool { return filepath.IsAbs(location) }

// CheckLocation accepts an http or https URL, or an absolute path. It does not look at either.
func CheckLocation(location string) error {
	if IsDirectory(location) {
		return nil
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(location, "?#") {
		return errors.New("expected an http or https URL, or the absolute path of a directory")
	}
	return nil
}

// CheckName refuses what cannot be the name of a charm or bundle.
func CheckName(name string) error {
	if !names.IsValidApplication(name) {
		return fmt.Errorf("%q is not the name of a charm or bundle: use lower-case letters, digits and hyphens, "+
			"with a letter in each hyphenated part", name)
	}
	return nil
}

// Proxy holds a model's juju-http-proxy, juju-https-proxy and juju-no-proxy.
type Proxy struct{ HTTP, HTTPS, NoProxy string }

// Config is what a Client needs.
type Config struct {
	// Location is the hub's URL, or the absolute path of an offline hub.
	Location string
	// CacheDir keeps downloads. Clients of different hubs may share it, and it may be deleted at any time.
	CacheDir string
	// Proxy replaces the proxy settings of the environment, if it names a proxy.
	Proxy Proxy
	// ServedAt is the URL at which other programs reach an offline hub's [Handler]. The URL of each [File] then
	// starts with it. It is optional, and the Client itself never connects to it.
	ServedAt string
	// Wait is called to wait before a request is repeated, with the reason. The default only waits.
	Wait func(ctx context.Context, d time.Duration, reason error) error
}

// Client asks one hub. It is cheap to make, holds no connections, and is safe for concurrent use.
type Client struct {
	cfg   Config
	root  string
	http  *http.Client
	cache cache
}

// New returns a client. It does not contact the hub.
func New(cfg Config) (*Client, error) {
	if err := CheckLocation(cfg.Location); err != nil {
		return nil, fmt.Errorf("invalid charmhub-url %q: %w", cfg.Location, err)
	}
	if cfg.CacheDir == "" {
		return nil, errors.New("a hub's client needs a cache directory")
	}
	if cfg.Wait == nil {
		cfg.Wait = func(ctx context.Context, d time.Duration, _ error) error { return sleep.For(ctx, d) }
	}
	c := &Client{cfg: cfg, cache: cache(cfg.CacheDir)}
	if IsDirectory(cfg.Location) {
		c.root = cmp.Or(cfg.ServedAt, "http://offline-hub.invalid")
		c.http = &http.Client{Transport: handlerTransport{Handler(cfg.Location, cfg.CacheDir, c.root)}}
		return c, nil
	}
	proxy := httpproxy.FromEnvironment()
	if p := cfg.Proxy; p.HTTP != "" || p.HTTPS != "" {
		proxy = &httpproxy.Config{HTTPProxy: p.HTTP, HTTPSProxy: p.HTTPS, NoProxy: p.NoProxy}
	}
	proxyFor := proxy.ProxyFunc()
	c.root = strings.TrimRight(cfg.Location, "/")
	c.http = &http.Client{Transport: &http.Transport{
		Proxy:                 func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:   2 * connectTimeout,
		ResponseHeaderTimeout: silenceTimeout,
		DisableKeepAlives:     true,
	}}
	return c, nil
}

// String returns the hub's location, without any password.
func (c *Client) String() string {
	if u, err := url.Parse(c.cfg.Location); err == nil && u.User != nil {
		return u.Redacted()
	}
	return c.cfg.Location
}
