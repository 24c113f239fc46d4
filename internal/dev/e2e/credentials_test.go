package e2e_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/controller"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// These are steps of the tests that already have a controller of three nodes, or one from the last release.

func currentRecord(t *testing.T, c *e2etest.Controller) home.Controller {
	record, err := home.Home(c.Home).Controller("")
	must(t, err)
	return record
}

// logInToEach opens a session with each node.
func logInToEach(t *testing.T, c *e2etest.Controller, nodes []params.NodeStatus) map[*rpc.Client]rpc.Target {
	record, sessions := currentRecord(t, c), map[*rpc.Client]rpc.Target{}
	for _, node := range nodes {
		target := rpc.Target{
			Addresses: node.Addresses, CACert: record.CACert, Tag: "user-admin", Password: record.Password,
		}
		conn, err := rpc.Dial(t.Context(), target)
		must(t, err)
		t.Cleanup(conn.Close)
		sessions[conn] = target
	}
	return sessions
}

// changePassword runs change-user-password, and checks that no node still takes the old password or its sessions.
func changePassword(t *testing.T, c *e2etest.Controller, nodes []params.NodeStatus) {
	sessions := logInToEach(t, c, nodes)
	cmd := c.Command(t.Context(), "plenum", "change-user-password", "--no-prompt")
	cmd.Stdin = strings.NewReader("no: 1.10 #\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for conn, target := range sessions {
		if _, err := params.ListModels.Call(t.Context(), conn, rpc.None{}); err == nil {
			t.Errorf("%s still serves an old session", conn.Address())
		}
		e2etest.Eventually(t, func() error {
			if conn.Err() == nil {
				return fmt.Errorf("%s has not closed an old session", conn.Address())
			}
			return nil
		})
		if _, err := rpc.Dial(t.Context(), target); !errors.Is(err, rpc.Unauthorized) {
			t.Errorf("at %s, the old password got %v", conn.Address(), err)
		}
	}
	wantEqual(t, "the recorded password", currentRecord(t, c).Password, "no: 1.10 #")
	logInToEach(t, c, nodes)
}

// shownCertificates returns the serial number of each certificate that the nodes show, by name and address.
func shownCertificates(t *testing.T, c *e2etest.Controller, nodes []params.NodeStatus) map[string]string {
	serials := map[string]string{}
	for _, node := range nodes {
		dir := controller.Dir(c.Agent(params.NodeName(node.ID)).DataDir)
		shake := func(address, name, certFile string) {
			config, err := pki.PeerConfig(certFile, currentRecord(t, c).CACert)
			must(t, err)
			config.ServerName = name
			conn, err := tls.Dial("tcp", address, config)
			must(t, err)
			defer conn.Close()
			serials[name+" at "+address] = conn.ConnectionState().PeerCertificates[0].SerialNumber.String()
		}
		shake(node.Addresses[0], rpc.ServerName, dir.CertFile())
		if node.Peer != "" {
			shake(node.Addresses[0], pki.PeerName, dir.PeerCertFile())
			shake(node.Peer, pki.PeerName, dir.PeerCertFile())
		}
	}
	return serials
}

// renewCertificates runs renew-certificates, and checks that every listener shows a new certificate while the
// sessions from before carry on.
func renewCertificates(t *testing.T, c *e2etest.Controller, nodes []params.NodeStatus) {
	sessions, before := logInToEach(t, c, nodes), shownCertificates(t, c, nodes)
	c.Run("renew-certificates")
	for where, serial := range shownCertificates(t, c, nodes) {
		if serial == before[where] {
			t.Errorf("%s is still the old certificate", where)
		}
	}
	for conn := range sessions {
		_, err := params.ListModels.Call(t.Context(), conn, rpc.None{})
		must(t, err)
	}
}
