package facade

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestNoMethodIgnoresAnUnknownArgument(t *testing.T) {
	for name, m := range methods {
		if m.roles&(controllerUser|modelUser) == 0 || name == rpc.Name(params.ResolveCharms) ||
			name == rpc.Name(params.Ping) {
			continue
		}
		if err := checkArguments(name, m.request, json.RawMessage(`{"novel": 1}`)); !errors.Is(err, rpc.NotSupported) {
			t.Errorf("%v: got %v for an argument that it does not decode", name, err)
		}
		empty := `{"a": null, "b": false, "c": 0, "d": "", "e": [], "f": {"g": null}}`
		if err := checkArguments(name, m.request, json.RawMessage(empty)); err != nil {
			t.Errorf("%v: got %v for empty arguments", name, err)
		}
	}
}

func TestEveryRuleIsForAnUndecodedArgument(t *testing.T) {
	for name, rules := range undecoded {
		for path := range rules {
			holder, keys := methods[name].request, strings.Split(path, ".")
			for i, key := range keys {
				for holder.Kind() != reflect.Struct {
					holder = holder.Elem()
				}
				field, spelling, decoded := fieldFor(holder, key)
				if last := i == len(keys)-1; decoded == last || (decoded && spelling != key) {
					t.Errorf("%v: the rule for %s can never apply", name, path)
					break
				}
				holder = field
			}
		}
	}
}

func TestUndecodedArguments(t *testing.T) {
	deploy, machines := rpc.Name(params.Deploy), rpc.Name(params.DestroyMachines)
	for _, test := range []struct {
		method           rpc.Name
		request, refused string
	}{
		{machines, `{"retain": true}`, "retain"},
		{machines, `{"retain": false, "FORCE": true}`, ""},
		{machines, `{"force": true, "max-wait": 60000000000}`, "max-wait"},
		{machines, `{"force": true, "max-wait": 60}`, ""},
		{machines, `{"max-wait": 60000000000}`, ""},
		{deploy, `{"applications": [{}, {"attach-storage": ["storage-data-0"]}]}`, "applications.attach-storage"},
		{deploy, `{"applications": [{"endpoint-bindings": {"db": "dmz"}}]}`, "applications.endpoint-bindings"},
		{deploy, `{"applications": [{"endpoint-bindings": {"": "alpha"}, "charm-origin": {"source": "local"}}]}`, ""},
		{deploy, `{"applications": [{"storage": {"data": {"Count": 2, "iops": 9}}}]}`, "applications.storage.iops"},
		{deploy, `{"applications": [{"config": {"any": "option"}, "constraints": {"cpu_cores": 2}}]}`, ""},
		{rpc.Name(params.EnqueueOperation), `{"actions": [{"parallel": false}]}`, "actions.parallel"},
		{rpc.Name(params.EnqueueOperation), `{"actions": [{"parallel": null, "parameters": {"any": 1}}]}`, ""},
		{rpc.Name(params.UpdateSecrets), `{"args": [{"label": "x", "rotate-policy": "daily"}]}`, "args.rotate-policy"},
		{rpc.Name(params.SetConfigs), `{"args": [{"generation": "master"}]}`, ""},
		{rpc.Name(params.SetConfigs), `{"args": [{"generation": "trial"}]}`, "Args.generation"},
		{rpc.Name(params.AddMachines), `{"params": [{"jobs": ["JobManageModel"]}]}`, "params.jobs"},
		{rpc.Name(params.ResolveCharms), `{"resolve": [{"reference": "db"}]}`, ""}, // it has an error of its own
		{rpc.Name(params.ListModels), `{"user-tag": "user-bob"}`, "user-tag"},
	} {
		err := checkArguments(test.method, methods[test.method].request, json.RawMessage(test.request))
		quoted := `"` + test.refused + `"`
		if (err == nil) != (test.refused == "") || (err != nil && !strings.Contains(err.Error(), quoted)) {
			t.Errorf("%v %s: got %v, want the refusal of %q", test.method, test.request, err, test.refused)
		}
	}
}
