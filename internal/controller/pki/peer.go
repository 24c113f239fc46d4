package pki

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
)

// PeerName is the name in the certificate that a controller's nodes present to one another.
const PeerName = "plenum-peer"

// NewPeer returns the peer certificate followed by its key. No other certificate from the CA is valid for a client.
func NewPeer(caCert, caKey []byte) ([]byte, error) {
	ca, err := tls.X509KeyPair(caCert, caKey)
	if err != nil {
		return nil, fmt.Errorf("cannot load the controller's CA: %w", err)
	}
	key, ok := ca.PrivateKey.(*ecdsa.PrivateKey)
	if !ok {
		return nil, errors.New("cannot use the key of the controller's CA: it is not an ECDSA key")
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
		return nil, fmt.Errorf("cannot load the peer certificate from %s: %w", certFile, err)
	}
	ca := x509.NewCertPool()
	ca.AppendCertsFromPEM([]byte(caCert))
	return &tls.Config{
		Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS13,
		RootCAs: ca, ServerName: PeerName, ClientCAs: ca, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}
