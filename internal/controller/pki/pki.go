// Package pki makes and loads a controller's certificates.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"
)

// Bundle is a certificate authority and the one certificate that it has issued, as PEM.
type Bundle struct {
	CACert []byte
	CAKey  []byte
	Server []byte // the certificate, then its key
}

// New returns the certificates of a new controller. The CA lasts ten years.
func New(controllerUUID string) (Bundle, error) {
	ca, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "plenum CA", SerialNumber: controllerUUID},
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		// A week of slack is for machines whose clocks are behind.
		NotBefore: time.Now().AddDate(0, 0, -7), NotAfter: time.Now().AddDate(10, 0, 0),
	}, nil)
	if err != nil {
		return Bundle{}, fmt.Errorf("cannot make the CA certificate: %w", err)
	}
	server, err := Authority{ca}.Issue(Server, time.Now().Add(Lifetime))
	return Bundle{CACert: ca.certPEM, CAKey: ca.keyPEM, Server: server}, err
}

type issued struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue signs a template with the issuer's key, or with its own if issuer is nil.
func issue(template *x509.Certificate, issuer *issued) (*issued, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &issued{cert: template, key: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(certDER)
	return &issued{
		cert: cert, key: key,
		certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, err
}
