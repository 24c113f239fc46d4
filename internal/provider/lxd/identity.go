package lxd

import (
	"context"

	client "github.com/canonical/lxd/client"
)

// Identity is the fingerprint of the daemon's certificate.
func (c *cloud) Identity(ctx context.Context) (fingerprint string, err error) {
	err = c.withClient(ctx, func(lxd client.InstanceServer) error {
		server, _, err := lxd.GetServer()
		if err == nil {
			fingerprint = server.Environment.CertificateFingerprint
		}
		return err
	})
	return fingerprint, err
}
