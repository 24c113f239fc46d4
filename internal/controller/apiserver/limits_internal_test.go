package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestFailedLoginsAreLimitedByHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLoginLimiter()
		want := func(peer string, outcome, wanted error) {
			t.Helper()
			if err := g.try(t.Context(), peer, func() error { return outcome }); !errors.Is(err, wanted) {
				t.Fatalf("%s got %v, want %v", peer, err, wanted)
			}
		}
		for port := range failureBurst {
			want("a:1", nil, nil)
			want(fmt.Sprint("a:", port), rpc.Unauthorized, rpc.Unauthorized)
		}
		want("a:1", nil, rpc.TryAgain)
		want("b:1", nil, nil)
		time.Sleep(failurePeriod)
		want("a:1", nil, nil)
		want("a:1", rpc.Unauthorized, rpc.Unauthorized)
		want("a:1", rpc.Unauthorized, rpc.TryAgain)

		time.Sleep(failureBurst * failurePeriod)
		want("b:1", rpc.Unauthorized, rpc.Unauthorized)
		if len(g.byHost) != 1 {
			t.Errorf("it remembers %v", g.byHost)
		}
	})
}

// oneConn is a listener with one connection.
type oneConn struct{ net.Conn }

func (l *oneConn) Accept() (conn net.Conn, err error) {
	conn, l.Conn = l.Conn, nil
	if conn == nil {
		err = net.ErrClosed
	}
	return conn, err
}
func (*oneConn) Close() error   { return nil }
func (*oneConn) Addr() net.Addr { return &net.TCPAddr{} }

func TestOnlyAStalledTransferIsDropped(t *testing.T) {
	const upload = "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 3\r\n\r\n"
	const download = "GET / HTTP/1.1\r\nHost: h\r\n\r\n"
	const pause = stallTimeout - time.Second
	for name, test := range map[string]struct {
		pieces []string // with a pause after each
		reads  bool
		want   error
	}{
		"a slow upload":         {[]string{upload, "a", "b", "c"}, true, nil},
		"an upload that stops":  {[]string{upload, "a"}, true, os.ErrDeadlineExceeded},
		"a download that stops": {[]string{download}, false, os.ErrDeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer near.Close()
			ended := make(chan error, 1)
			_ = http.Serve(&oneConn{far},
				withStallTimeout(stallTimeout, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_, err := io.Copy(io.Discard, r.Body)
					if err == nil {
						time.Sleep(2 * stallTimeout) // the handler may take as long as it needs
						_, err = io.WriteString(w, strings.Repeat("x", 1<<20))
						err = cmp.Or(err, r.Context().Err())
					}
					ended <- err
				})))
			if test.reads {
				go io.Copy(io.Discard, near) //nolint:errcheck // it ends with the pipe
			}
			for _, piece := range test.pieces {
				_, _ = io.WriteString(near, piece)
				time.Sleep(pause)
			}
			if err := <-ended; !errors.Is(err, test.want) {
				t.Errorf("%s: got %v, want %v", name, err, test.want)
			}
		})
	}
}
