package goclienttest_test

import (
	"net"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
)

func TestLogin(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	_, port, _ := net.SplitHostPort(c.Address)
	// The client replaces its endpoints with the servers, and leaves out any whose scope is local-machine.
	const reply = `{"server-version": "<version>", "controller-tag": "<tag>", "model-tag": %s,
		"user-info": {"identity": "user-admin", "controller-access": "superuser"},
		"servers": [[{"value": "127.0.0.1", "type": "ipv4", "scope": "local-cloud", "port": %s}]]}`
	goclienttest.OpenController(t, c).Login.Want(reply, "null", port)
	m := goclienttest.OpenModel(t, c)
	m.Login.Want(reply, `"`+m.ModelTag+`"`, port).Want(`{"user-info": {"model-access": "admin"}}`)
	m.Call("Pinger.Ping", `{}`)
	m.Try("Firewaller.Novel", `{}`).WantFailure("not implemented", "Firewaller.Novel")
}

func TestChangeUserPassword(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	const password = "a-new-and-long-password"
	goclienttest.OpenController(t, c).
		Call("UserManager.SetPassword", `{"changes": [{"tag": "user-admin", "password": %q}]}`, password).
		Want(`{"results": [{}]}`)
	c.AdminPassword = password
	goclienttest.OpenModel(t, c).Call("Pinger.Ping", `{}`)

	// The juju command then drops the password from its files, and expects to log in with macaroons.
	goclienttest.Dial(t, c, "/api").
		Try("Admin.Login", `{"auth-tag": "user-admin", "credentials": "", "nonce": "", "macaroons": null,
			"bakery-version": 3, "user-data": "", "client-version": "3.6.0"}`).
		WantFailure("unauthorized access", "accounts.yaml")
}
