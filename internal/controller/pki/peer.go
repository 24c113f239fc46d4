package pki

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
)

// PeerName is the name in the certificate that a controller's nodes show one another.
const PeerName = "plenum-peer"

// NewPeer returns that certificate and then its key. It is the only one of the CA's that
// a client can use.
func NewPeer(caCert, caKey []byte) ([]byte, error) {
	ca, err := tls.X509KeyPair(caCert, caKey)
	if err != nil {
		return nil, fmt.Errorf("cannot load the controller's CA: %w", err)
	}
	key, ok := ca.PrivateKey.(*ecdsa.PrivateKey)
	if !ok {
		return nil, errors.New("the key of the controller's CA is not one that it made")
	}
	peer, err := issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: PeerName},
		DNSNames:    []string{PeerName},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &issued{cert: ca.Leaf, key: key})
	if err != nil {
		return nil, fmt.Errorf("cannot make the peer certificate: %w", err)
	}
	return append(peer.certPEM, peer.keyPEM...), nil
}

// PeerConfig returns the TLS config of either end of a connection between nodes.
func PeerConfig(certFile, caCert string) (*tls.Config, error) {
	cert, err := tls.LoadX509KeyPair(certFile, certFile)
	if err != nil {
		return nil, fmt.Errorf("cannot load the peer certificate: %w", err)
	}
	ca := x509.NewCertPool()
	ca.AppendCertsFromPEM([]byte(caCert))
	return &tls.Config{
		Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS13,
		RootCAs: ca, ServerName: PeerName, ClientCAs: ca, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}
