package apiserver_test

import (
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func TestResourceUpload(t *testing.T) {
	c, ctx := controllertest.New(t), t.Context()
	user, url := c.User(), c.AddCharm("web", controllertest.Files{
		"metadata.yaml": "name: web\nresources: {site: {filename: site.tar}}",
	})
	pending, err := params.AddPendingResources.Call(ctx, user, params.PendingResourcesArgs{
		Tag: "application-web", CharmURL: url, Resources: []params.Resource{{CharmResource: params.CharmResource{
			ResourceMeta: params.ResourceMeta{Name: "site"},
		}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	put := func(app, id, content string) error {
		header := http.Header{params.ResourceHashHeader: {fmt.Sprintf("%x", sha512.Sum384([]byte("whole")))}}
		body, err := user.HTTP(ctx, http.MethodPut, "/applications/"+app+"/resources/site?pendingid="+id, header,
			strings.NewReader(content))
		if err != nil {
			return err
		}
		return body.Close()
	}
	deploy := func() error {
		arg := params.DeployArg{Name: "web", CharmURL: url, Resources: map[string]string{"site": pending.IDs[0]}}
		outcomes, err := params.Deploy.Call(ctx, user, params.DeployArgs{Applications: []params.DeployArg{arg}})
		if err != nil {
			return err
		}
		return outcomes.Results[0].Err()
	}
	for want, err := range map[string]error{
		"does not match":              put("web", pending.IDs[0], "who"),
		"is not the ID of a pending":  put("other", pending.IDs[0], "whole"),
		`application "web" not found`: put("web", "", "whole"),
		"no file has been uploaded":   deploy(),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := errors.Join(put("web", pending.IDs[0], "whole"), deploy()); err != nil {
		t.Fatal(err)
	}

	conn := c.Dial(c.AddUnits("web", 1)[0])
	unit, err := conn.Unit().Read(ctx)
	if err != nil {
		t.Fatal(err)
	}
	file, err := conn.OpenBlob(ctx, unit.Resources["site"].SHA256)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if content, err := io.ReadAll(file); string(content) != "whole" || err != nil {
		t.Errorf("the unit gets %q, %v", content, err)
	}

	c.Change(func(t *state.Txn) error {
		forced := params.SetCharmArgs{Application: "web", CharmURL: url, ForceUnits: true}
		site := state.ResourceTarget{Application: "web", Name: "site"}
		return errors.Join(t.SetCharm(forced), t.SetResource(site, state.ResourceFile{SHA256: "new"}))
	})
	next, err := conn.Unit().Read(ctx)
	if err != nil || next.Charm.Generation == unit.Charm.Generation || next.Charm.Force {
		t.Errorf("a new file after a forced refresh gives %+v, %v", next.Charm, err)
	}

	c.StopAPI()
	if _, err := conn.OpenBlob(ctx, unit.Resources["site"].SHA256); !errors.Is(err, api.ErrConnectionLost) {
		t.Errorf("a download from a controller that has gone: %v", err)
	}
}
