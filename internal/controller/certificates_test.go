package controller

import (
	"context"
	"crypto/x509"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const day = 24 * time.Hour

// certifiedNode is a node that has a server and a peer certificate, and does not run its store.
type certifiedNode struct {
	*testNode
	t       *testing.T
	caCert  string
	metrics *prometheus.Registry
}

func newCertifiedNode(t *testing.T, withPeers bool) *certifiedNode {
	n := &certifiedNode{testNode: newNode(t), t: t}
	made, err := n.dir.Create(params.Bootstrap{
		Provider: "site", Settings: map[string]string{"api-port": "0"},
	}, provider.Registry{"site": n.site})
	must(t, err)
	n.caCert = made.CACert
	if withPeers {
		must(t, n.dir.OpenToPeers(made.Addresses[0], made.CACert))
	}
	return n
}

func (n *certifiedNode) runCertificates() (c *Certificates, stop func()) {
	n.metrics = prometheus.NewRegistry()
	ready := make(chan *Certificates)
	stop = background(n.t, func(ctx context.Context) {
		cfg := CertificatesConfig{Dir: n.dir, CACert: n.caCert, Logger: quiet, Registerer: n.metrics}
		if err := RunCertificates(ctx, cfg, func(c *Certificates) { ready <- c }); err != nil {
			n.t.Error(err)
			close(ready)
		}
	})
	return <-ready, stop
}

// certificate returns what the node would show, once it has checked that the other end would accept that now.
func (n *certifiedNode) certificate(purpose pki.Purpose) *x509.Certificate {
	n.t.Helper()
	path, options := n.dir.CertFile(), x509.VerifyOptions{Roots: x509.NewCertPool(), DNSName: rpc.ServerName}
	if purpose == pki.Peer {
		path, options.DNSName = n.dir.PeerCertFile(), pki.PeerName
		options.KeyUsages = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	}
	options.Roots.AppendCertsFromPEM([]byte(n.caCert))
	file, err := pki.Open(path)
	must(n.t, err)
	cert := file.Current().Leaf
	_, err = cert.Verify(options)
	must(n.t, err)
	if got := n.expiryMetric(string(purpose)); !got.Equal(cert.NotAfter) {
		n.t.Errorf("the %s certificate expires at %v, and the metric says %v", purpose, cert.NotAfter, got)
	}
	return cert
}

func (n *certifiedNode) expiryMetric(certificate string) time.Time {
	families, err := n.metrics.Gather()
	must(n.t, err)
	for _, metric := range families[0].GetMetric() {
		if metric.GetLabel()[0].GetValue() == certificate {
			return time.Unix(int64(metric.GetGauge().GetValue()), 0)
		}
	}
	return time.Time{}
}

func TestCertificatesRenewThemselves(t *testing.T) {
	t.Parallel()
	for _, purpose := range []pki.Purpose{pki.Server, pki.Peer} {
		synctest.Test(t, func(t *testing.T) {
			n := newCertifiedNode(t, true)
			_, stop := n.runCertificates()
			first := n.certificate(purpose)
			stop()

			time.Sleep(pki.Lifetime - renewalMargin - time.Hour)
			_, stop = n.runCertificates()
			if !n.certificate(purpose).Equal(first) {
				t.Errorf("the %s certificate was renewed early", purpose)
			}
			time.Sleep(2 * time.Hour)
			synctest.Wait()
			second := n.certificate(purpose)
			if time.Until(second.NotAfter) < pki.Lifetime-day ||
				string(second.RawSubjectPublicKeyInfo) == string(first.RawSubjectPublicKeyInfo) {
				t.Errorf("the %s certificate has its old key, or its old expiry: %v", purpose, second.NotAfter)
			}
			stop()

			// A node that was off for years, or is restored from an old backup, has only expired certificates.
			time.Sleep(3 * pki.Lifetime)
			n.runCertificates()
			n.certificate(purpose)
			if left := time.Until(n.expiryMetric("ca")); left < 6*pki.Lifetime || left > 7*pki.Lifetime {
				t.Errorf("the metric gives the CA another %v", left)
			}
		})
	}
}

func TestDamagedCertificateIsReplaced(t *testing.T) {
	t.Parallel()
	n := newCertifiedNode(t, true)
	c, _ := n.runCertificates()
	foreign, err := pki.New("another controller")
	must(t, err)
	for purpose, path := range c.paths() {
		whole, err := os.ReadFile(path)
		must(t, err)
		for _, content := range [][]byte{nil, {}, make([]byte, len(whole)), whole[:len(whole)-50], foreign.Server} {
			must(t, os.Remove(path))
			if content != nil {
				must(t, os.WriteFile(path, content, 0o600))
			}
			must(t, c.renewDue(time.Now()))
			n.certificate(purpose)
		}
	}
}

func TestWrongClockSpoilsNoCertificate(t *testing.T) {
	t.Parallel()
	n := newCertifiedNode(t, false)
	c, _ := n.runCertificates()
	for _, now := range []time.Time{time.Unix(0, 0), time.Now().AddDate(20, 0, 0)} {
		if _, err := c.renewAll(now); err == nil || !strings.Contains(err.Error(), "this host's clock") {
			t.Errorf("a renewal in %d returned %v", now.Year(), err)
		}
	}
	must(t, c.renewDue(time.Now().AddDate(5, 0, 0)))
	n.certificate(pki.Server)
}

func TestRenewalOnRequest(t *testing.T) {
	t.Parallel()
	n, ctx := newCertifiedNode(t, false), t.Context()
	c, _ := n.runCertificates()
	n.start(t)
	_, err := n.Store().BeginSession(ctx)
	must(t, err)
	cfg, first := RenewalsConfig{State: n.Controller, Certificates: c}, n.certificate(pki.Server)

	must(t, n.RequestRenewal(ctx))
	_, err = n.PollRenewal(ctx)
	if _, waits := errors.AsType[rpc.Later](err); !waits {
		t.Fatalf("before the node has answered: %v", err)
	}

	key := n.dir.path("ca.key")
	must(t, os.Rename(key, key+".aside"))
	if err := c.renewDue(time.Now()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("without the CA's key, the check returned %v", err)
	}
	failure := RunRenewals(ctx, cfg)
	answers, err := n.PollRenewal(ctx)
	must(t, err)
	if !errors.Is(failure, os.ErrNotExist) || !strings.Contains(answers[0].Error, "ca.key") {
		t.Fatalf("without the CA's key, the worker returned %v, and answered %+v", failure, answers)
	}

	must(t, os.Rename(key+".aside", key))
	background(t, func(ctx context.Context) { _ = RunRenewals(ctx, cfg) })
	eventually(t, "the node renewed", func() bool {
		answers, err = n.PollRenewal(ctx)
		return err == nil && answers[0].Error == ""
	})
	if renewed := n.certificate(pki.Server); renewed.Equal(first) || !renewed.NotAfter.Equal(answers[0].Expires) {
		t.Errorf("the node answered %+v, and its certificate expires at %v", answers, renewed.NotAfter)
	}
}
