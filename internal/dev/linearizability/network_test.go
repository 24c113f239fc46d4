package linearizability

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
)

// network carries the traffic between the nodes. Each node advertises the address of a proxy. The proxy ends TLS,
// because only the certificate shows which node is calling.
type network struct {
	configs [nodeCount]*tls.Config // each node's own

	mu     sync.Mutex
	down   [nodeCount][nodeCount]bool
	healed chan struct{}
}

// cut stops all traffic between two nodes. As on a real network, neither is told, and whatever they send arrives
// late, if the connection lasts until heal.
func (n *network) cut(a, b int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down[a][b], n.down[b][a] = true, true
}

func (n *network) isolate(node int) {
	for other := range nodeCount {
		n.cut(node, other)
	}
}

func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down = [nodeCount][nodeCount]bool{}
	close(n.healed)
	n.healed = make(chan struct{})
}

func (n *network) awaitLink(ctx context.Context, from, to int) error {
	for {
		n.mu.Lock()
		down, healed := n.down[from][to], n.healed
		n.mu.Unlock()
		if !down {
			return nil
		}
		select {
		case <-healed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// proxy forwards connections to a node until the test ends, and returns the address that it listens on.
func (n *network) proxy(t *testing.T, to int, address string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { n.forward(t.Context(), tls.Server(conn, n.configs[to]), to, address) })
		}
	})
	t.Cleanup(func() { listener.Close(); running.Wait() })
	return listener.Addr().String()
}

func (n *network) forward(ctx context.Context, caller *tls.Conn, to int, address string) {
	defer caller.Close()
	if caller.HandshakeContext(ctx) != nil {
		return
	}
	from := slices.IndexFunc(n.configs[:], func(config *tls.Config) bool {
		cert, _ := config.GetCertificate(nil)
		return cert.Leaf.Equal(caller.ConnectionState().PeerCertificates[0])
	})
	callee, err := (&tls.Dialer{Config: n.configs[from]}).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var copying sync.WaitGroup
	for _, ends := range [][2]net.Conn{{caller, callee}, {callee, caller}} {
		copying.Go(func() {
			defer cancel()
			_, _ = io.Copy(ends[0], heldReader{ends[1], func() error { return n.awaitLink(ctx, from, to) }})
		})
	}
	<-ctx.Done()
	caller.Close()
	callee.Close()
	copying.Wait()
}

// heldReader holds back what it has read, and the end of the stream too, until wait returns.
type heldReader struct {
	from io.Reader
	wait func() error
}

func (r heldReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err := r.wait(); err != nil {
		return 0, err
	}
	return n, err
}
