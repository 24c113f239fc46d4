package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/controller/apiserver"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	// peeringFile exists unless the node has always been alone.
	peeringFile  = "peering.json"
	peerCertFile = "peer.pem"
	caFile       = "ca.pem" // for etcd, which cannot read agent.conf
)

// keyFiles are what a new node is given. It later replaces the two certificates with its own.
var keyFiles = []string{"ca.key", caFile, "server.pem", peerCertFile, "secrets.key"}

// PeerCertFile returns the path of the certificate and key that the node presents to its peers.
func (d Dir) PeerCertFile() string { return d.path(peerCertFile) }

// HasPeers reports whether the controller may have other nodes.
func (d Dir) HasPeers() bool {
	_, err := os.Lstat(d.path(peeringFile))
	return !errors.Is(err, os.ErrNotExist)
}

func (d Dir) peering() (p store.Peering, err error) {
	p, found, err := files.ReadJSON[store.Peering](d.path(peeringFile))
	// Without its log, etcd would start a new cluster, or vote as if it had never voted before.
	_, logErr := os.Stat(d.path("store/member/wal"))
	if found && len(p.Join) == 0 && errors.Is(logErr, os.ErrNotExist) {
		err = engine.Fatal(fmt.Errorf(`the store in %s is lost: run "plenum enable-ha --replace %s"`, d, p.Node))
	}
	p.CertFile, p.CertName, p.CAFile = d.PeerCertFile(), pki.PeerName, d.path(caFile)
	return p, err
}

// repairCAFile writes etcd's copy of the CA certificate again, if it differs from the one in agent.conf.
func (d Dir) repairCAFile(caCert string) error {
	if caCert == "" || !d.HasPeers() {
		return nil
	}
	if stored, err := os.ReadFile(d.path(caFile)); err == nil && string(stored) == caCert {
		return nil
	}
	return files.WritePrivate(d.path(caFile), []byte(caCert))
}

// joined records that a new node has opened its store, and no longer needs the list of members to join.
func (d Dir) joined(p store.Peering) error {
	if len(p.Join) == 0 {
		return nil
	}
	p.Join = nil
	return d.writePeering(p)
}

func (d Dir) writePeering(p store.Peering) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return files.WritePrivate(d.path(peeringFile), data)
}

// newPeering chooses a peer port on the host of the node's API. It prefers the port after the API's.
func newPeering(node, apiAddress string) (p store.Peering, err error) {
	host, apiPort, err := net.SplitHostPort(apiAddress)
	if err != nil {
		return p, err
	}
	port, _ := strconv.Atoi(apiPort)
	port, err = freePort(host, strconv.Itoa(port+1))
	for err != nil || strconv.Itoa(port) == apiPort {
		if port, err = freePort(host, "0"); err != nil {
			return p, err
		}
	}
	p = store.Peering{Node: node, Address: net.JoinHostPort(host, strconv.Itoa(port))}
	p.Listen = apiserver.ListenAddress(p.Address)
	if p.Listen != p.Address {
		p.Listen = "0.0.0.0" + p.Listen
	}
	return p, nil
}

// OpenToPeers is part of cluster.Dir.
func (d Dir) OpenToPeers(apiAddress, caCert string) error {
	if d.HasPeers() {
		return nil
	}
	p, err := newPeering(store.FirstNode, apiAddress)
	if err != nil {
		return err
	}
	caKey, err := os.ReadFile(d.path("ca.key"))
	if err != nil {
		return err
	}
	cert, err := pki.NewPeer([]byte(caCert), caKey)
	if err != nil {
		return err
	}
	if err := files.WritePrivate(d.PeerCertFile(), cert); err != nil {
		return err
	}
	if err := files.WritePrivate(d.path(caFile), []byte(caCert)); err != nil {
		return err
	}
	return d.writePeering(p)
}

// Keys is part of cluster.Dir.
func (d Dir) Keys() (keys map[string][]byte, err error) {
	keys = map[string][]byte{}
	for _, name := range keyFiles {
		if keys[name], err = os.ReadFile(d.path(name)); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// Join is like Create, but for a new node of a running controller. The controller admits the node as a learner.
func (d Dir) Join(
	ctx context.Context, request params.Bootstrap, providers provider.Registry,
) (made params.Bootstrapped, err error) {
	if err := d.checkEmpty(); err != nil {
		return made, err
	}
	invitation := request.Join
	if !names.IsValidControllerAgent(invitation.ID) {
		return made, fmt.Errorf("%q is not the ID of a node", invitation.ID)
	}
	addresses, listen, err := apiAddresses(request.Settings["api-address"], request.Settings["api-port"],
		providers.Traits(request.Provider).Bridged)
	if err != nil {
		return made, err
	}
	peering, err := newPeering(invitation.ID, addresses[0])
	if err != nil {
		return made, err
	}

	conn, err := rpc.Dial(ctx, rpc.Target{
		Addresses: invitation.Addresses, CACert: invitation.CACert, Tag: names.NewUserTag("admin").String(),
		Password: request.AdminPassword,
	})
	if err != nil {
		return made, err
	}
	defer conn.Close()
	admission, err := params.AdmitNode.Call(ctx, conn, params.Applicant{
		Node: params.Node{ID: invitation.ID, Addresses: addresses, Peer: peering.Address}, Version: version.Current,
	})
	if err != nil {
		return made, err
	}

	if !invitation.Remote {
		admission.MetricsAddress = "" // on a shared host, the first node already uses that port
	}
	peering.Join = admission.Members
	err = files.MkdirAll(string(d), 0o700)
	for _, name := range keyFiles {
		err = errors.Join(err, files.WritePrivate(d.path(name), admission.Keys[name]))
	}
	if err := errors.Join(err, d.writePeering(peering)); err != nil {
		return made, err
	}
	_, err = agent.Create(string(d), agent.Config{
		Tag: names.NewControllerAgentTag(invitation.ID), ControllerUUID: admission.UUID,
		APIAddresses: addresses, CACert: invitation.CACert,
		Password: admission.Password, UpgradedTo: version.Current, LoggingConfig: admission.LoggingConfig,
		MetricsAddress: admission.MetricsAddress, APIListen: listen,
	})
	return params.Bootstrapped{UUID: admission.UUID, Addresses: addresses, CACert: invitation.CACert}, err
}
