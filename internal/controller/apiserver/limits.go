package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	maxHeaderSize = 64 << 10
	// stallTimeout is how long a transfer may go without progress.
	stallTimeout = 30 * time.Second

	// maxFailedLogins is how many times a connection may try to log in before it is closed.
	maxFailedLogins = 3
	// A host may send failureBurst wrong passwords for the user, and then one every failurePeriod.
	failureBurst  = 10
	failurePeriod = time.Second
)

// loginLimiter limits the rate of the user's failed logins, because the user's password is slow to check. Agents are
// not limited: their passwords are random and quick to check, and many agents may share a host.
type loginLimiter struct {
	lock   chan struct{} // allows one check at a time, so that checks use at most one core
	byHost map[string]*rate.Limiter
}

func newLoginLimiter() *loginLimiter {
	return &loginLimiter{lock: make(chan struct{}, 1), byHost: map[string]*rate.Limiter{}}
}

// try calls check, unless the peer's host has failed too often.
func (l *loginLimiter) try(ctx context.Context, peer string, check func() error) error {
	select {
	case l.lock <- struct{}{}:
		defer func() { <-l.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	host, _, _ := net.SplitHostPort(peer)
	limiter := l.byHost[host]
	if limiter != nil && limiter.Tokens() < 1 {
		return fmt.Errorf("too many failed logins from %s: %w", host, rpc.TryAgain)
	}
	err := check()
	if errors.Is(err, rpc.Unauthorized) {
		maps.DeleteFunc(l.byHost, func(_ string, other *rate.Limiter) bool { return other.Tokens() >= failureBurst })
		l.byHost[host] = cmp.Or(limiter, rate.NewLimiter(rate.Every(failurePeriod), failureBurst))
		l.byHost[host].Allow()
	}
	return err
}

// limitedBody returns a request's body, which fails after limit bytes. If the request declares a greater length, the
// first read fails.
func limitedBody(w http.ResponseWriter, r *http.Request, limit int64) io.Reader {
	return &limitedReader{http.MaxBytesReader(w, r.Body, limit), r.ContentLength > limit, limit}
}

type limitedReader struct {
	io.Reader
	tooLarge bool
	limit    int64
}

func (b *limitedReader) Read(p []byte) (n int, err error) {
	if b.tooLarge {
		err = &http.MaxBytesError{Limit: b.limit}
	} else {
		n, err = b.Reader.Read(p)
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = fmt.Errorf("%w: the limit is %d MiB", err, b.limit>>20)
	}
	return n, err
}

// withStallTimeout drops a client that stops sending or reading. It does not limit the total time of a transfer.
func withStallTimeout(timeout time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t := &transfer{ResponseWriter: w, ReadCloser: r.Body, timeout: timeout}
		watched := *r
		if r.Body != http.NoBody {
			t.extendReadDeadline() // the server reads some of the body even if the handler does not
			watched.Body = t
		}
		next.ServeHTTP(t, &watched)
	})
}

// transfer extends the connection's deadlines as a request's body is read and its response is written. Setting a
// deadline fails only on a closed connection, and then the read or write fails too.
type transfer struct {
	http.ResponseWriter
	io.ReadCloser
	timeout  time.Duration
	bodyDone bool // once the body has been read, a read deadline would cancel the request
}

func (t *transfer) extendReadDeadline() {
	_ = http.NewResponseController(t.ResponseWriter).SetReadDeadline(time.Now().Add(t.timeout))
}

func (t *transfer) Read(p []byte) (int, error) {
	if !t.bodyDone {
		t.extendReadDeadline()
	}
	n, err := t.ReadCloser.Read(p)
	t.bodyDone = t.bodyDone || err != nil
	return n, err
}

func (t *transfer) Write(p []byte) (int, error) {
	_ = http.NewResponseController(t.ResponseWriter).SetWriteDeadline(time.Now().Add(t.timeout))
	return t.ResponseWriter.Write(p)
}

// Unwrap lets a websocket take over the connection.
func (t *transfer) Unwrap() http.ResponseWriter { return t.ResponseWriter }
