package lxd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
)

// Where LXD's snap and its distribution packages keep the socket.
const (
	snapDir    = "/var/snap/lxd/common/lxd"
	packageDir = "/var/lib/lxd"
)

func (c *cloud) socket() string {
	usual := packageDir
	if _, err := os.Stat(snapDir); err == nil {
		usual = snapDir
	}
	return filepath.Join(cmp.Or(c.dir, os.Getenv("LXD_DIR"), usual), "unix.socket")
}

// withClient runs do with a new client, whose connections close when ctx ends or do returns. Clients are not
// shared, since a client has a single context and does not apply it to all requests.
func (c *cloud) withClient(ctx context.Context, do func(client.InstanceServer) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket := c.socket()
	dial := func(context.Context, string, string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
		if err != nil {
			return nil, unreachableError{socket, err}
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		return conn, nil
	}
	lxd, err := client.ConnectLXDUnixWithContext(ctx, socket, &client.ConnectionArgs{
		TransportWrapper: func(t *http.Transport) client.HTTPTransporter {
			t.DialContext = dial
			return transport{t}
		},
	})
	if err == nil {
		err = do(lxd)
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("LXD did not finish: %w", ctx.Err())
	}
	if unreachable, ok := errors.AsType[unreachableError](err); ok {
		return unreachable // drops the request's URL from the message
	}
	return err
}

type transport struct{ inner *http.Transport }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t.inner.RoundTrip(r) }
func (t transport) Transport() *http.Transport                        { return t.inner }

// unreachableError is a failure to connect, with what to do about it.
type unreachableError struct {
	socket string
	cause  error
}

func (e unreachableError) Error() string {
	switch {
	case errors.Is(e.cause, fs.ErrNotExist):
		return fmt.Sprintf("cannot find LXD at %s: install and start it, "+
			"or bootstrap with LXD_DIR set to where its socket is", e.socket)
	case errors.Is(e.cause, fs.ErrPermission):
		return fmt.Sprintf(`no permission to use LXD at %s: `+
			`join its group with "sudo usermod -aG lxd $USER", and log in again`, e.socket)
	}
	return fmt.Sprintf("LXD does not answer: %v; check that its daemon is running", e.cause)
}

// await returns a function that waits for the operation that a request has started.
func await(ctx context.Context) func(client.Operation, error) error {
	return func(op client.Operation, err error) error {
		if err != nil {
			return err
		}
		return op.WaitContext(ctx)
	}
}

func notFound(err error) bool { return api.StatusErrorCheck(err, http.StatusNotFound) }

// retryOnConflict repeats edit for as long as it fails because someone else changed what it read.
func retryOnConflict(edit func() error) error {
	for {
		if err := edit(); !api.StatusErrorCheck(err, http.StatusPreconditionFailed) {
			return err
		}
	}
}
