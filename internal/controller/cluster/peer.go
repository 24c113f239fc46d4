package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Nodes call one another on the API's port. A caller sends pki.PeerName as the TLS server name, and must then
// present the peer certificate itself.

// ConfigForPeer is for tls.Config.GetConfigForClient.
func (n *Node) ConfigForPeer(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	if hello.ServerName != pki.PeerName {
		return nil, nil
	}
	return n.tls, nil
}

// ServingPeers returns a handler that serves the requests of other nodes, and passes all other requests to next.
func (n *Node) ServingPeers(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /blobs/{sha256}": n.serveBlob,
		"PUT /blobs/{sha256}": n.receiveBlob,
		"POST /stock": func(_ http.ResponseWriter, r *http.Request) error {
			return n.FetchMissingBlobs(r.Context())
		},
		"POST /logs": n.receiveLogs,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); errors.Is(err, fs.ErrNotExist) {
				http.NotFound(w, r)
			} else if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
			mux.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

var errDown = errors.New("it is down")

// call sends a request to a peer, and passes the response to read, if read is set. There is no timeout, because
// a blob can take any length of time. The request is cancelled if the peer's session ends.
func (n *Node) call(
	ctx context.Context, peer params.Node, method, path string, body io.Reader, read func(io.Reader) error,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() {
		cancel(n.cfg.State.AwaitNodes(ctx, func(nodes []params.NodeStatus) (bool, error) {
			if !slices.ContainsFunc(nodes, func(node params.NodeStatus) bool { return node.ID == peer.ID && node.Up }) {
				return false, errDown
			}
			return false, nil
		}))
	})
	if err := n.exchange(ctx, method, "https://"+peer.Addresses[0]+path, body, read); err != nil {
		return fmt.Errorf("node %s: %w", peer.ID, err)
	}
	return nil
}

func (n *Node) exchange(ctx context.Context, method, address string, body io.Reader, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return err
	}
	resp, err := n.client.Do(req)
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return inner.Err
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound {
		return fs.ErrNotExist
	} else if resp.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
		return errors.New(strings.TrimSpace(string(text)))
	}
	if read == nil {
		return nil
	}
	return read(resp.Body)
}
