package apiserver_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestOfflineHubIsServed(t *testing.T) {
	c, ctx := controllertest.New(t), t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	hubOf := func(c *controllertest.Controller) string {
		config, err := params.ModelGet.Call(ctx, c.User(), rpc.None{})
		check(err)
		if got := config.Config[params.HubSetting].Directory; got != c.HubDir {
			t.Errorf("got the directory %q", got)
		}
		return config.Config[params.HubSetting].Value.(string)
	}
	check(os.WriteFile(filepath.Join(c.HubDir, "kettle.charm"), c.Pack("kettle"), 0o600))
	url, other := hubOf(c), hubOf(c.In("controller"))
	_, err := params.ModelSet.Call(ctx, c.User(), params.ModelConfigChange{Set: map[string]any{params.HubSetting: url}})
	check(err)

	// A connection that says nothing holds up neither the others nor a restart.
	silent, err := net.Dial("tcp", c.Address)
	check(err)
	defer silent.Close()
	hubOf(c)
	c.StopAPI()
	c.StartAPI()

	hub, err := charmhub.New(charmhub.Config{Location: url, CacheDir: t.TempDir()})
	check(err)
	release, err := hub.Resolve(ctx, charmhub.Query{Name: "kettle"})
	check(err)
	_, err = hub.Download(ctx, release.Download, nil)
	check(err)

	withOtherToken := url[:strings.LastIndex(url, "/")] + other[strings.LastIndex(other, "/"):]
	for url, want := range map[string]int{
		url + "/v2/charms/info/kettle":            http.StatusOK,
		url + "/kettle.charm":                     http.StatusNotFound,
		withOtherToken + "/v2/charms/info/kettle": http.StatusNotFound,
		"http://" + c.Address + "/api":            http.StatusBadRequest,
		"http://" + c.Address + "/backup":         http.StatusBadRequest,
	} {
		response, err := http.Get(url)
		check(err)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s: got %s, want %d", url, response.Status, want)
		}
	}
}
