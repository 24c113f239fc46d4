package pki

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Lifetime is how long a server or peer certificate lasts.
const Lifetime = 365 * 24 * time.Hour

// JujuServerName is the second name in a server's certificate. Juju's Go client wants it, whichever address it dials.
const JujuServerName = "juju-apiserver"

// Purpose is what a certificate is for.
type Purpose string

// The purposes.
const (
	Server Purpose = "server" // shown to clients and agents
	Peer   Purpose = "peer"   // shown to other nodes, and the only kind that is valid for a TLS client
)

// Authority is a controller's CA, with its key.
type Authority struct{ ca *issued }

// LoadAuthority parses a CA's certificate and key, and checks that they belong together.
func LoadAuthority(caCert, caKey []byte) (Authority, error) {
	ca, err := tls.X509KeyPair(caCert, caKey)
	if err != nil {
		return Authority{}, fmt.Errorf("cannot load the controller's CA: %w", err)
	}
	key, ok := ca.PrivateKey.(*ecdsa.PrivateKey)
	if !ok {
		return Authority{}, errors.New("cannot use the key of the controller's CA: it is not an ECDSA key")
	}
	return Authority{&issued{cert: ca.Leaf, key: key}}, nil
}

// Issue returns a new certificate followed by its new key, as PEM. The certificate is valid from when the CA is, so
// a clock that was ahead when it was issued does no harm.
func (a Authority) Issue(purpose Purpose, expires time.Time) ([]byte, error) {
	names, usage := []string{rpc.ServerName, JujuServerName}, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if purpose == Peer {
		names, usage = []string{PeerName}, append(usage, x509.ExtKeyUsageClientAuth)
	}
	leaf, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: names[0]}, DNSNames: names,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: usage,
		NotBefore: a.ca.cert.NotBefore, NotAfter: expires,
	}, a.ca)
	if err != nil {
		return nil, fmt.Errorf("cannot make the %s certificate: %w", purpose, err)
	}
	return append(leaf.certPEM, leaf.keyPEM...), nil
}
