package proxyupdater_test

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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

		c, proxy := &controller{}, api.Proxy{
			HTTP: "plain.test:3128", HTTPS: "http://secure.test", NoProxy: ".near.test",
		}
		w := workertest.Start(t, proxyupdater.Run, proxyupdater.Config{API: c, Settings: &settings})
		synctest.Wait()
		c.Set(api.Model{Proxy: proxy})
		synctest.Wait()
		w.Stop()

		workertest.Want(t, "settings", settings.Get(), proxy)
		for url, want := range map[string]string{
			"http://site.test":  "http://plain.test:3128",
			"https://site.test": "http://secure.test", "http://db.near.test": "",
		} {
			workertest.Want(t, url, proxyFor(url), want)
		}
	})
}

func TestAptFollowsTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, path := &controller{}, filepath.Join(t.TempDir(), "95proxy")
		workertest.Start(t, proxyupdater.Run,
			proxyupdater.Config{API: c, Settings: &proxyupdater.Settings{}, AptConfig: path})
		c.Set(api.Model{Proxy: api.Proxy{
			HTTP: "me:secret@plain.test:3128", HTTPS: `http://secure.test/"; Dir "/x`, NoProxy: `near.test, ::1,a"b`,
		}})
		synctest.Wait()
		text, _ := os.ReadFile(path)
		workertest.Want(t, "the file", string(text), `Acquire::http::Proxy "http://me:secret@plain.test:3128";
Acquire::http::Proxy::near.test "DIRECT";
Acquire::https::Proxy "http://secure.test/%22;%20Dir%20%22/x";
Acquire::https::Proxy::near.test "DIRECT";
`)
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
			t.Errorf("a file with a password must be private: %v, %v", info, err)
		}

		c.Set(api.Model{})
		synctest.Wait()
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("with no proxy there must be no file: %v", err)
		}
	})
}
