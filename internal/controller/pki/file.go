package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"sync"
)

// File is a certificate and its key in one PEM file, which may be replaced while it is in use.
type File struct {
	path string

	mu      sync.Mutex
	content []byte
	cert    *tls.Certificate
}

// Open loads a certificate and its key.
func Open(path string) (*File, error) {
	f := &File{path: path}
	return f, f.reload()
}

// Current returns the certificate that the file has now. If the file has become unreadable, Current returns the last
// certificate that it had, so that the node keeps serving until the file is repaired.
func (f *File) Current() *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.reload()
	return f.cert
}

// GetCertificate is for tls.Config.
func (f *File) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return f.Current(), nil
}

// reload reads the file only once, so that the certificate and the key are from the same version of it.
func (f *File) reload() error {
	content, err := os.ReadFile(f.path)
	if err != nil || f.cert != nil && bytes.Equal(content, f.content) {
		return err
	}
	cert, err := tls.X509KeyPair(content, content)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	f.content, f.cert = content, &cert
	return nil
}

// Parse returns the first certificate in PEM text.
func Parse(text []byte) (*x509.Certificate, error) {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("it is not valid PEM")
	}
	return x509.ParseCertificate(block.Bytes)
}
