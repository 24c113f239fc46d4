package pki

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"
)

// PeerName is the name in the certificate that a controller's nodes present to one another.
const PeerName = "plenum-peer"

// NewPeer returns a new peer certificate followed by its key.
func NewPeer(caCert, caKey []byte) ([]byte, error) {
	ca, err := LoadAuthority(caCert, caKey)
	if err != nil {
		return nil, err
	}
	return ca.Issue(Peer, time.Now().Add(Lifetime))
}

// PeerConfig returns the TLS config of either end of a connection between nodes. Each handshake uses the certificate
// that certFile has at that time.
func PeerConfig(certFile, caCert string) (*tls.Config, error) {
	file, err := Open(certFile)
	if err != nil {
		return nil, fmt.Errorf("cannot load the peer certificate from %s: %w", certFile, err)
	}
	ca := x509.NewCertPool()
	ca.AppendCertsFromPEM([]byte(caCert))
	return &tls.Config{
		GetCertificate: file.GetCertificate,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return file.Current(), nil
		},
		MinVersion: tls.VersionTLS13,

		RootCAs: ca, ServerName: PeerName, ClientCAs: ca, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}
