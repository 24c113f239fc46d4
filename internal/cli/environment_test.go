package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/clienttest"
	"github.com/plenum-agents/plenum/internal/client/home"
)

// withControllers records the controllers a, which is current, and b. Each has the models default and shop.
func withControllers(t *testing.T) home.Home {
	h, fake := home.Home(t.TempDir()), clienttest.NewController(t)
	t.Setenv("PLENUM_HOME", string(h))
	fake.SetModels("default", "shop", "shop-uuid-2")
	for _, name := range []string{"b", "a"} {
		c := fake.Record(name)
		c.Models["shop"] = "shop-uuid"
		must(t, h.Save(c, true))
	}
	return h
}

func TestEnvironmentChoosesTheModel(t *testing.T) {
	h := withControllers(t)
	for _, c := range []struct{ flag, model, controller, want string }{
		{want: "a:default"},
		{model: "shop", want: "a:shop"},
		{model: "b:admin/shop", want: "b:shop"},
		{model: "b:", want: "b:default"},
		{controller: "b", want: "b:default"},
		{model: "shop", controller: "b", want: "b:shop"},
		{flag: "default", model: "shop", want: "a:default"},
		{flag: "shop", model: "b:other", want: "b:shop"},
		{flag: "a:", model: "b:shop", want: "a:default"},
		{model: "b:shop", controller: "a", want: "b:shop"},
		{flag: "shop", model: "b:shop", controller: "a", want: `names "b", but JUJU_CONTROLLER names "a"`},
		{model: "missing", want: `model "missing" not found`},
		{model: "default-uuid", want: "a:default"},
		{flag: "defaul", want: "a:default"},
		{flag: "defau", want: "not found"},
		{flag: "shop-u", want: "begins the UUIDs of the models shop, shop-uuid-2"},
	} {
		t.Setenv(client.ModelVariable, c.model)
		t.Setenv(client.ControllerVariable, c.controller)
		s, err := client.FindModel(t.Context(), h, &clienttest.Report{}, c.flag)
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		} else if err == nil && s.Controller.Name+":"+s.ModelName != c.want {
			t.Errorf("%+v: got %s:%s", c, s.Controller.Name, s.ModelName)
		}
	}
}

func TestEnvironmentAndExitCodes(t *testing.T) {
	withControllers(t)
	for _, c := range []struct {
		variables, line, want string
		code                  int
	}{
		{"JUJU_MODEL=b:shop", "switch", "a:admin/default", 0},
		{"JUJU_CONTROLLER=b", "switch", "b:admin/default", 0},
		{"JUJU_MODEL=shop", "switch b", "JUJU_MODEL is set", 1},
		{"JUJU_CONTROLLER=a", "switch b", "JUJU_CONTROLLER is set", 1},
		{"JUJU_MODEL=b:shop JUJU_CONTROLLER=a", "models", "unset one of them", 1},
		{"JUJU_MODEL=b:shop JUJU_CONTROLLER=a", "models -c b", "shop", 0},
		{"JUJU_MODEL=missing", "offer -c b db:sql", `"missing" not found on controller "b"`, 1},
		{"JUJU_STATUS_ISO_TIME=perhaps", "status", "expected true or false", 2},
		{"PLENUM_HOME= JUJU_DATA=" + os.Getenv("PLENUM_HOME"), "switch", "a:admin/default", 0},
		{"", "status --no-such-flag", "unknown flag", 2},
		{"", "add-unit", "too few arguments", 2},
		{"", "no-such-command", "unknown command", 1},
	} {
		t.Run(c.line, func(t *testing.T) {
			for variable := range strings.FieldsSeq("JUJU_MODEL= JUJU_CONTROLLER= " + c.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			var output strings.Builder
			code := Run(t.Context(), New(), strings.Fields(c.line), strings.NewReader(""), &output, &output)
			if code != c.code || !strings.Contains(output.String(), c.want) {
				t.Errorf("with %s, got exit code %d and %q; want %d and %q", c.variables, code, &output, c.code, c.want)
			}
		})
	}
}
