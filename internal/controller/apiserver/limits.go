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

	// maxFailedLogins ends a connection.
	maxFailedLogins = 3
	// A host may give guessBurst wrong passwords for the user, and then one each guessPeriod.
	guessBurst  = 10
	guessPeriod = time.Second
)

// guesses limits the wrong passwords given for the user, whose password is slow to check.
// Agents are not limited: theirs are random and quick to check, and many may share a host.
type guesses struct {
	turn   chan struct{} // for one check at a time, so that they cost at most one core
	byHost map[string]*rate.Limiter
}

func newGuesses() *guesses {
	return &guesses{turn: make(chan struct{}, 1), byHost: map[string]*rate.Limiter{}}
}

// try calls check, unless the peer's host has failed too often.
func (g *guesses) try(ctx context.Context, peer string, check func() error) error {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	host, _, _ := net.SplitHostPort(peer)
	left := g.byHost[host]
	if left != nil && left.Tokens() < 1 {
		return fmt.Errorf("too many failed logins from %s: %w", host, rpc.TryAgain)
	}
	err := check()
	if errors.Is(err, rpc.Unauthorized) {
		maps.DeleteFunc(g.byHost, func(_ string, l *rate.Limiter) bool { return l.Tokens() >= guessBurst })
		g.byHost[host] = cmp.Or(left, rate.NewLimiter(rate.Every(guessPeriod), guessBurst))
		g.byHost[host].Allow()
	}
	return err
}

// body returns a request's body, which fails past limit bytes: at once, if its length is declared.
func body(w http.ResponseWriter, r *http.Request, limit int64) io.Reader {
	return &boundedBody{http.MaxBytesReader(w, r.Body, limit), r.ContentLength > limit, limit}
}

type boundedBody struct {
	io.Reader
	tooLarge bool
	limit    int64
}

func (b *boundedBody) Read(p []byte) (n int, err error) {
	if err = (&http.MaxBytesError{Limit: b.limit}); !b.tooLarge {
		n, err = b.Reader.Read(p)
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = fmt.Errorf("%w: the limit is %d MiB", err, b.limit>>20)
	}
	return n, err
}

// droppingStalled drops a client that stops sending or reading, however long it takes in all.
func droppingStalled(timeout time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t := &transfer{ResponseWriter: w, ReadCloser: r.Body, timeout: timeout}
		watched := *r
		if r.Body != http.NoBody {
			t.expectBody() // if it is not wanted, the server still reads some
			watched.Body = t
		}
		next.ServeHTTP(t, &watched)
	})
}

// transfer moves the connection's deadlines ahead as a request's body is read and its answer
// written. To set one fails only on a closed connection, and then so does the read or write.
type transfer struct {
	http.ResponseWriter
	io.ReadCloser
	timeout time.Duration
	read    bool // after which a deadline would cancel the request
}

func (t *transfer) expectBody() {
	_ = http.NewResponseController(t.ResponseWriter).SetReadDeadline(time.Now().Add(t.timeout))
}

func (t *transfer) Read(p []byte) (int, error) {
	if !t.read {
		t.expectBody()
	}
	n, err := t.ReadCloser.Read(p)
	t.read = t.read || err != nil
	return n, err
}

func (t *transfer) Write(p []byte) (int, error) {
	_ = http.NewResponseController(t.ResponseWriter).SetWriteDeadline(time.Now().Add(t.timeout))
	return t.ResponseWriter.Write(p)
}

// Unwrap lets a websocket take over the connection.
func (t *transfer) Unwrap() http.ResponseWriter { return t.ResponseWriter }
