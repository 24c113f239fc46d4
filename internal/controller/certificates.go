package controller

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

const (
	certificateCheckPeriod = time.Minute

	// renewalMargin is how long before its expiry a certificate is replaced. It leaves months to repair a node that
	// cannot do that.
	renewalMargin = pki.Lifetime / 3
)

// CertificatesConfig is what RunCertificates needs.
type CertificatesConfig struct {
	Dir        Dir
	CACert     string
	Logger     loggo.Logger
	Registerer prometheus.Registerer
}

// Certificates are a node's server and peer certificates. Every node has the CA's key, and issues its own.
//
// To replace a certificate is to replace its file. The API server and etcd read the file at each handshake, and a
// connection that is open never checks it again, so nothing restarts.
type Certificates struct {
	cfg    CertificatesConfig
	ca     *x509.Certificate
	expiry *prometheus.GaugeVec

	mu sync.Mutex // held while the files are checked or replaced
}

// RunCertificates replaces each certificate that is damaged or expires soon, until ctx ends. It calls ready after
// its first check. It needs neither the store nor a quorum, because a node whose certificates have expired can
// reach no other node.
func RunCertificates(ctx context.Context, cfg CertificatesConfig, ready func(*Certificates)) error {
	ca, err := pki.Parse([]byte(cfg.CACert))
	if err != nil {
		return fmt.Errorf("cannot read the CA certificate in agent.conf: %w", err)
	}
	c := &Certificates{cfg: cfg, ca: ca, expiry: prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "plenum_certificate_expiry_timestamp_seconds", Help: "When each of the node's certificates expires.",
	}, []string{"certificate"})}
	c.expiry.WithLabelValues("ca").Set(float64(ca.NotAfter.Unix()))
	cfg.Registerer.MustRegister(c.expiry)

	engine.SetHealth(ctx, c.renewDue(time.Now()))
	ready(c)
	for sleep.For(ctx, certificateCheckPeriod) == nil {
		engine.SetHealth(ctx, c.renewDue(time.Now()))
	}
	return nil
}

// paths returns the file of each certificate that the node uses.
func (c *Certificates) paths() map[pki.Purpose]string {
	paths := map[pki.Purpose]string{pki.Server: c.cfg.Dir.CertFile()}
	if c.cfg.Dir.HasPeers() {
		paths[pki.Peer] = c.cfg.Dir.PeerCertFile()
	}
	return paths
}

// renewDue replaces the certificates that need it. It also returns an error if none does but a renewal would fail,
// so that the problem shows while there is still time.
func (c *Certificates) renewDue(now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	authority, caErr := c.authority(now)
	problems := []error{caErr}
	for purpose, path := range c.paths() {
		why := c.check(purpose, path, now)
		if why == nil {
			continue
		}
		if caErr != nil {
			problems = append(problems, fmt.Errorf("the %s certificate needs renewal: %w", purpose, why))
			continue
		}
		_, err := c.replace(authority, purpose, now, why.Error())
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// check records a certificate's expiry in the metric, and returns why the certificate must be replaced, if it must.
func (c *Certificates) check(purpose pki.Purpose, path string, now time.Time) error {
	file, err := pki.Open(path)
	if err != nil {
		return err
	}
	cert := file.Current().Leaf
	c.expiry.WithLabelValues(string(purpose)).Set(float64(cert.NotAfter.Unix()))
	if err := cert.CheckSignatureFrom(c.ca); err != nil {
		return fmt.Errorf("the controller's CA did not sign %s: %w", path, err)
	}
	if purpose == pki.Server && cert.VerifyHostname(pki.JujuServerName) != nil { // release 0.1.0 issued it
		return fmt.Errorf("%s lacks the name %s", path, pki.JujuServerName)
	}
	if cert.NotAfter.Sub(now) < renewalMargin {
		return fmt.Errorf("%s is valid only until %s", path, cert.NotAfter.Format(time.DateOnly))
	}
	return nil
}

// renewAll replaces every certificate, and returns when the new ones expire.
func (c *Certificates) renewAll(now time.Time) (expires time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	authority, err := c.authority(now)
	if err != nil {
		return expires, err
	}
	for purpose := range c.paths() {
		if expires, err = c.replace(authority, purpose, now, "the user has asked for that"); err != nil {
			return expires, err
		}
	}
	return expires, nil
}

// authority loads the CA, unless nobody would accept a certificate that it issued now.
func (c *Certificates) authority(now time.Time) (authority pki.Authority, err error) {
	if now.Before(c.ca.NotBefore) || now.After(c.ca.NotAfter) {
		return authority, fmt.Errorf("cannot renew certificates: the CA is valid from %s to %s, "+
			"and this host's clock says %s",
			c.ca.NotBefore.Format(time.DateOnly), c.ca.NotAfter.Format(time.DateOnly), now.Format(time.DateOnly))
	}
	path := c.cfg.Dir.path("ca.key")
	key, err := os.ReadFile(path)
	if err == nil {
		authority, err = pki.LoadAuthority([]byte(c.cfg.CACert), key)
	}
	if err != nil {
		return authority, fmt.Errorf("cannot renew certificates: %w; copy %s from another node or a backup", err, path)
	}
	return authority, nil
}

func (c *Certificates) replace(
	authority pki.Authority, purpose pki.Purpose, now time.Time, why string,
) (expires time.Time, err error) {
	expires = now.Add(pki.Lifetime).UTC().Truncate(time.Second)
	content, err := authority.Issue(purpose, expires)
	if err == nil {
		err = files.WritePrivate(c.paths()[purpose], content)
	}
	if err != nil {
		return expires, fmt.Errorf("cannot renew the %s certificate: %w", purpose, err)
	}
	c.expiry.WithLabelValues(string(purpose)).Set(float64(expires.Unix()))
	c.cfg.Logger.Infof("renewed the %s certificate until %s: %s", purpose, expires.Format(time.DateOnly), why)
	return expires, nil
}

// RenewalsConfig is what RunRenewals needs.
type RenewalsConfig struct {
	State        *state.Controller
	Certificates *Certificates
}

// RunRenewals replaces the node's certificates whenever the user asks for that, until ctx ends. If it cannot, it
// tells the user why and fails, and tries again when it is restarted.
func RunRenewals(ctx context.Context, cfg RenewalsConfig) error {
	for {
		request, err := cfg.State.AwaitRenewalRequest(ctx)
		if err != nil {
			return err
		}
		expires, failure := cfg.Certificates.renewAll(time.Now())
		if err := errors.Join(failure, cfg.State.AnswerRenewal(ctx, request, expires, failure)); err != nil {
			return err
		}
	}
}
