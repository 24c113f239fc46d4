package agent_test

import (
	"reflect"
	"testing"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/dev/golden"
)

func TestStoredFormats(t *testing.T) {
	cfg := agent.Config{
		Tag: names.NewUnitTag("app/0"), ControllerUUID: "controller-uuid", ModelUUID: "model-uuid",
		APIAddresses: []string{"127.0.0.1:1"}, CACert: "cert", ControllerHost: "192.0.2.1", APIListen: ":1",
		Password: "new", OldPassword: "old", UpgradedTo: "0.1.0", LoggingConfig: "<root>=INFO", MetricsAddress: ":2",
	}
	for field, value := range reflect.ValueOf(cfg).Fields() {
		if field.IsExported() && value.IsZero() {
			t.Errorf("set %s in this test, so that its key is pinned", field.Name)
		}
	}
	text, err := cfg.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "testdata/agent.conf", text)
}
