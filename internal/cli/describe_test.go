package cli

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/version"
)

func TestControllerCommands(t *testing.T) {
	r := newCommandRig(t)
	r.Deploy("web", 2)
	record, err := r.home.Controller("ci")
	must(t, err)
	must(t, r.home.RecordModel("ci", "gone", "its-uuid"))

	t.Setenv("JUJU_MODEL", "controller")
	r.wantJSON("plenum whoami", `{"controller": "ci", "model": "default", "user": "admin"}`)
	same(t, r.run("plenum whoami").out, "Controller:  ci\nModel:       default\nUser:        admin\n")

	const list = `{"current-controller": "ci", "controllers": {"ci": {"current-model": "default", "user": "admin",
		"access": "superuser", "recent-server": %[1]q, "api-endpoints": [%[1]q], "uuid": %q, "ca-cert": %q,
		"cloud": "none", "model-count": 2 %s}}}`
	r.wantJSON("plenum controllers", list, r.Address, record.UUID, r.CACert, "")
	r.wantJSON("juju list-controllers", list, r.Address, record.UUID, r.CACert, `, "agent-version": "3.6.0"`)
	r.wantJSON("plenum controllers --refresh", list, r.Address, record.UUID, r.CACert,
		`, "machine-count": 2, "agent-version": "`+version.Current+`"`)
	record, err = r.home.Controller("ci")
	must(t, err)
	own := r.In("controller").Model.UUID
	same(t, record.Models, map[string]string{"controller": own, "default": r.Model.UUID})

	fingerprint := regexp.MustCompile(`([0-9A-F]{2}:){31}[0-9A-F]{2}`).FindString(r.run("plenum show-controller").out)
	r.wantJSON("juju show-controller ci --show-password", `{"ci": {
		"details": {"uuid": %q, "api-endpoints": [%q], "cloud": "none", "agent-version": "3.6.0",
			"controller-model-version": "3.6.0", "ca-fingerprint": %q, "ca-cert": %q},
		"controller-machines": {"0": {"instance-id": "controller"}},
		"models": {"controller": {"uuid": %q}, "default": {"uuid": %q, "machine-count": 2, "unit-count": 2}},
		"current-model": "admin/default", "account": {"user": "admin", "access": "superuser", "password": %q}}}`,
		record.UUID, r.Address, fingerprint, r.CACert, own, r.Model.UUID, r.AdminPassword)
	r.fail("plenum show-controller other", 1, `controller "other" not found`)

	r.StopAPI()
	if out := r.run("plenum show-controller", "errors:", r.Model.UUID).out; strings.Contains(out, r.AdminPassword) {
		t.Error("the password is shown without --show-password")
	}
	if got := r.run("plenum controllers --refresh", "ci*"); !strings.Contains(got.err, `WARNING cannot refresh "ci"`) {
		t.Errorf("got %+v", got)
	}
}

func TestDescribingCommands(t *testing.T) {
	r := newCommandRig(t)
	r.Deploy("bare", 0)
	r.Deploy("web", 2, controllertest.Files{
		"metadata.yaml": "name: web\nrequires: {db: sql}\n",
		"actions.yaml":  "backup:\n  description: Dump the data\n  params: {file: {type: string}}\n",
	})
	r.run("plenum set-constraints web mem=1G")
	r.wantJSON("plenum show-application web", `{"web": {"charm": "web", "constraints": {"mem": 1024},
		"principal": true, "exposed": false, "remote": false, "life": "alive",
		"endpoint-bindings": {"": "alpha", "db": "alpha"}}}`)
	r.fail("plenum show-application web missing", 1, `"missing" not found`)
	r.fail("plenum show-application web/0", 2, "invalid application name")

	var status struct{ Machines map[string]json.RawMessage }
	must(t, json.Unmarshal([]byte(r.run("plenum status --format json").out), &status))
	r.wantJSON("plenum machines", `{"model": "default", "machines": {"0": %s, "1": %s}}`,
		status.Machines["0"], status.Machines["1"])
	r.wantJSON("plenum show-machine 1 7", `{"model": "default", "machines": {"1": %s}}`, status.Machines["1"])
	r.run("plenum list-machines", "Machine  State", "instance-1")
	r.run("plenum show-machine", "model: default\n")
	r.fail("plenum show-machine web", 2, "invalid machine")

	r.wantJSON("plenum actions web", `{"backup": "Dump the data"}`)
	r.wantJSON("plenum actions bare", `{}`)
	r.run("plenum list-actions web", "backup  Dump the data\n")
	r.run("plenum actions web --schema", "backup:\n", "  title: backup\n", "  type: object\n", "    file:\n")
	same(t, r.run("plenum show-action web backup").out, "Dump the data\n\nArguments\nfile:\n  type: string\n")
	r.fail("plenum show-action web restore", 1, `action "restore" not found in web, which has ["backup"]`)
	r.fail("plenum actions missing", 1, "not found")
}
