package goclienttest_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/sshkey/sshkeytest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
)

func TestKeyManager(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	const (
		mine, bare = sshkeytest.First + " me@host", sshkeytest.Second
		client     = sshkeytest.Third + " juju-client-key"
		list       = `{"entities": {"entities": [{"tag": "admin"}]}, "mode": %v}`
	)
	goclienttest.OpenController(t, c).Call("ModelManager.CreateModel",
		`{"name": "shop", "owner-tag": "user-admin", "config": {"authorized-keys": %q}}`, client+"\n")
	m := goclienttest.OpenModel(t, c.In("shop"))
	m.Call("KeyManager.ListKeys", list, false).Want(`{"results": [{"result": []}]}`)

	m.Try("KeyManager.AddKeys", `{"user": "admin", "ssh-keys": [%q, "junk", %q, %q]}`, mine, mine+"2", client).
		Want(`{"results": [{"error": null}, {"error": {"code": "not valid"}},
			{"error": {"message": "duplicate ssh key: %s"}}, {"error": {"code": "not valid"}}]}`, sshkeytest.FirstMD5)
	m.Call("KeyManager.ListKeys", list, false).Want(`{"results": [{"result": ["%s (me@host)"]}]}`, sshkeytest.FirstMD5)
	m.Call("KeyManager.AddKeys", `{"user": "admin", "ssh-keys": [%q]}`, bare+"\n")
	m.Call("KeyManager.ListKeys", list, true).Want(`{"results": [{"result": [%q, %q]}]}`, mine, bare)

	m.Try("KeyManager.DeleteKeys", `{"user": "admin", "ssh-keys": [%q, "me@host", "", "juju-client-key"]}`,
		sshkeytest.FirstMD5).
		Want(`{"results": [{"error": null}, {"error": {"code": "not found"}}, {"error": {"code": "not found"}},
			{"error": {"code": "not valid"}}]}`)
	m.Call("ModelConfig.ModelGet", `{}`).Want(`{"config": {"authorized-keys": {"value": %q}}}`, client+"\n"+bare)
}

func TestSSHClient(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("web", 1)
	m := goclienttest.OpenModel(t, c)
	const unit = `{"entities": [{"tag": "unit-web-0"}]}`
	m.Call("SSHClient.Proxy", `{}`).Want(`{"use-proxy": false}`)
	m.Try("SSHClient.AllAddresses",
		`{"entities": [{"tag": "machine-0"}, {"tag": "unit-web-0"}, {"tag": "machine-9"}, {"tag": "web"}]}`).
		Want(`{"results": [{"addresses": ["127.0.0.1"]}, {"addresses": ["127.0.0.1"]},
			{"error": {"code": "not found"}}, {"error": {"code": "not valid"}}]}`)
	for _, method := range []string{"SSHClient.PublicAddress", "SSHClient.PrivateAddress"} {
		m.Call(method, unit).Want(`{"results": [{"address": "127.0.0.1"}]}`)
	}

	m.Try("SSHClient.PublicKeys", unit).WantFailure("not found", "no SSH server")
	report := api.KeysReport{HostKeys: []string{sshkeytest.First + " root@host\n"}}
	if err := c.Dial("0").Machine().ReportKeys(t.Context(), report); err != nil {
		t.Fatal(err)
	}
	m.Call("SSHClient.PublicKeys", unit).Want(`{"results": [{"public-keys": [%q]}]}`, sshkeytest.First)
}
