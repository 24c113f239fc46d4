package apiserver_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// callWithJSON makes a call as another client would, and returns the error of the call or of its first item.
func callWithJSON(t *testing.T, client *rpc.Client, name rpc.Name, request string) error {
	var reply params.Outcomes
	if err := client.Call(t.Context(), name, json.RawMessage(request), &reply); err != nil || len(reply.Results) == 0 {
		return err
	}
	return reply.Results[0].Err()
}

func TestRemovalsObeyOrRefuseTheirArguments(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("app", 1)
	user := c.User()
	everything := func() string {
		text, err := state.Read(c.Model, func(v state.View) (string, error) {
			machines, _ := v.Machines()
			unit, err := v.Unit("app/0")
			return fmt.Sprint(machines, unit), err
		})
		must(t, err)
		return text
	}
	before := everything()
	app, unit := rpc.Name(params.DestroyApplication), rpc.Name(params.DestroyUnit)
	machine := rpc.Name(params.DestroyMachines)
	for _, test := range []struct {
		method  rpc.Name
		request string
		want    error
	}{
		{app, `{"applications": [{"application-tag": "application-app", "dry-run": true, "force": true}]}`, nil},
		{app, `{"applications": [{"application-tag": "application-other", "dry-run": true}]}`, rpc.NotFound},
		{unit, `{"units": [{"unit-tag": "unit-app-0", "dry-run": true}]}`, nil},
		{machine, `{"machine-tags": ["machine-0"], "dry-run": true, "force": true}`, nil},
		{machine, `{"machine-tags": ["machine-0"], "dry-run": true}`, rpc.NotValid}, // it has a unit
		{machine, `{"machine-tags": ["machine-0"], "keep": true, "force": true, "dry-run": true}`, nil},
	} {
		if err := callWithJSON(t, user, test.method, test.request); !errors.Is(err, test.want) {
			t.Errorf("%v %s: got %v, want %v", test.method, test.request, err, test.want)
		}
		if everything() != before {
			t.Fatalf("%v %s changed the model", test.method, test.request)
		}
	}
}

func TestOptionsInYAMLAreSet(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	options := controllertest.Files{"config.yaml": "options: {word: {type: string}}"}
	c.Deploy("app", 0, options)
	user, next := c.User(), c.AddCharm("app", options, controllertest.Files{"new": ""})
	for name, request := range map[rpc.Name]string{
		rpc.Name(params.SetConfigs): `{"Args": [{"application": "app", "config-yaml": "app: {word: SetConfigs}"}]}`,
		rpc.Name(params.SetCharm): `{"application": "app", "charm-url": "` + next +
			`", "config-settings-yaml": "app: {word: SetCharm}"}`,
	} {
		must(t, callWithJSON(t, user, name, request))
		got, err := params.GetApplication.Call(t.Context(), user, params.ApplicationName{Application: "app"})
		if word := got.Config["word"].Value; err != nil || word != name.Method {
			t.Errorf("after %v the option is %v (%v)", name, word, err)
		}
	}
}

func TestDestroyControllerKeepsStorageWhenToldTo(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("app", 1, controllertest.Files{"metadata.yaml": "name: app\nstorage: {data: {type: filesystem}}"})
	target := c.UserTarget()
	target.ModelUUID = ""
	user, err := rpc.Dial(t.Context(), target)
	must(t, err)
	defer user.Close()
	destroy := rpc.Name(params.DestroyController)
	err = callWithJSON(t, user, destroy, `{"destroy-models": true, "destroy-storage": false}`)
	if !errors.Is(err, rpc.HasStorage) {
		t.Errorf("got %v", err)
	}
	models, err := params.ListModels.Call(t.Context(), user, rpc.None{})
	must(t, err)
	for _, m := range models.Results {
		if m.Result.Life != "alive" {
			t.Errorf("the model %s is %s", m.Result.Name, m.Result.Life)
		}
	}
	must(t, callWithJSON(t, user, destroy, `{"destroy-models": true, "destroy-storage": true}`))
}

func TestTheLogRefusesAnUnknownFilter(t *testing.T) {
	t.Parallel()
	_, err := controllertest.New(t).User().HTTP(t.Context(), http.MethodGet, "/log?startTime=2030", nil, nil)
	if !strings.Contains(fmt.Sprint(err), `"startTime" of the log is not supported`) {
		t.Errorf("got %v", err)
	}
}
