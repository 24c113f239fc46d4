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
	"sync"
	"time"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
)

// Where LXD's snap and its distribution packages keep the socket.
const (
	snapDir    = "/var/snap/lxd/common/lxd"
	packageDir = "/var/lib/lxd"
)

const answerGrace = 8 * time.Second

func (c *cloud) socket() string {
	usual := packageDir
	if _, err := os.Stat(snapDir); err == nil {
		usual = snapDir
	}
	return filepath.Join(cmp.Or(c.dir, os.Getenv("LXD_DIR"), usual), "unix.socket")
}

// withClient runs do with a new client, whose connections close when ctx ends or do returns. Clients are not
// shared, since a client has a single context and does not apply it to all requests.
//
// A request that changes something has answerGrace to be answered after ctx ends. LXD would carry it out anyway, and
// a removal that began meanwhile would miss what it creates.
func (c *cloud) withClient(ctx context.Context, do func(client.InstanceServer) error) error {
	open, closeAll := context.WithCancel(context.WithoutCancel(ctx))
	defer closeAll()
	var changing sync.RWMutex
	stop := context.AfterFunc(ctx, func() {
		defer time.AfterFunc(answerGrace, closeAll).Stop()
		changing.Lock()
		defer changing.Unlock()
		closeAll()
	})
	defer stop()
	socket := c.socket()
	dial := func(context.Context, string, string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(open, "unix", socket)
		if err != nil {
			return nil, unreachableError{socket, err}
		}
		context.AfterFunc(open, func() { _ = conn.Close() })
		return conn, nil
	}
	lxd, err := client.ConnectLXDUnixWithContext(open, socket, &client.ConnectionArgs{
		TransportWrapper: func(t *http.Transport) client.HTTPTransporter {
			t.DialContext = dial
			return transport{inner: t, cancelled: ctx.Err, changing: &changing}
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

// transport sends no request once its caller is cancelled, and waits for each change to a network to end.
type transport struct {
	inner     *http.Transport
	cancelled func() error
	changing  *sync.RWMutex // held for reading by each request that may change something
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		t.changing.RLock()
		defer t.changing.RUnlock()
	}
	if err := t.cancelled(); err != nil {
		return nil, err
	}
	response, err := t.inner.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusAccepted && isNetworkChange(r) {
		return finish(t.inner, r, response)
	}
	return response, err
}

func (t transport) Transport() *http.Transport { return t.inner }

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
