package proxyupdater_test

import (
	"context"
	"iter"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/proxyupdater"
)

type controller struct{ workertest.Watched[api.Model] }

func (c *controller) WatchModel(ctx context.Context) iter.Seq2[api.Model, error] { return c.Watch(ctx) }

func TestSettingsFollowTheModel(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://of-the-process.test")
	synctest.Test(t, func(t *testing.T) {
		var settings proxyupdater.Settings
		proxyFor := func(url string) string {
			proxy, err := settings.ProxyFunc(httptest.NewRequest(http.MethodGet, url, nil))
			if err != nil {
				t.Fatal(err)
			}
			return proxy.Redacted()
		}
		workertest.Want(t, "the zero value's proxy", proxyFor("http://site.test"), "")

		c, proxy := &controller{}, api.Proxy{HTTP: "plain.test:3128", HTTPS: "http://secure.test", NoProxy: ".near.test"}
		w := workertest.Start(t, proxyupdater.Run, proxyupdater.Config{API: c, Settings: &settings})
		synctest.Wait()
		c.Set(api.Model{Proxy: proxy})
		synctest.Wait()
		w.Stop()

		workertest.Want(t, "settings", settings.Get(), proxy)
		for url, want := range map[string]string{
			"http://site.test": "http://plain.test:3128", "https://site.test": "http://secure.test", "http://db.near.test": "",
		} {
			workertest.Want(t, url, proxyFor(url), want)
		}
	})
}
