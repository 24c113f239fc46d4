package apiserver

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"sync"
)

// dualListener accepts both TLS and plain connections on one port, and tells them apart by their first byte.
type dualListener struct {
	net.Listener
	ctx      context.Context
	cancel   context.CancelFunc
	accepted chan accepted
	running  sync.WaitGroup
}

type accepted struct {
	conn net.Conn
	err  error
}

func listenDual(address string, config *tls.Config) (net.Listener, error) {
	inner, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	l := &dualListener{Listener: inner, accepted: make(chan accepted)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.running.Go(func() {
		for l.ctx.Err() == nil {
			if conn, err := inner.Accept(); err != nil {
				l.offer(accepted{err: err}) // the server decides whether to go on
			} else {
				l.running.Go(func() { l.classify(conn, config) })
			}
		}
	})
	return l, nil
}

// classify waits for a connection's first byte, without holding up any other connection.
func (l *dualListener) classify(conn net.Conn, config *tls.Config) {
	const tlsHandshake = 0x16
	ctx, cancel := context.WithTimeout(l.ctx, loginTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	buffered := bufio.NewReaderSize(conn, 1) // so small that later reads bypass it
	first, err := buffered.Peek(1)
	if !keep() || err != nil {
		conn.Close()
		return
	}
	conn = peekedConn{conn, buffered}
	if first[0] == tlsHandshake {
		conn = tls.Server(conn, config)
	}
	if !l.offer(accepted{conn: conn}) {
		conn.Close()
	}
}

func (l *dualListener) offer(a accepted) bool {
	select {
	case l.accepted <- a:
		return true
	case <-l.ctx.Done():
		return false
	}
}

func (l *dualListener) Accept() (net.Conn, error) {
	select {
	case a := <-l.accepted:
		return a.conn, a.err
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *dualListener) Close() error {
	l.cancel()
	defer l.running.Wait()
	return l.Listener.Close()
}

type peekedConn struct {
	net.Conn
	buffered *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.buffered.Read(p) }
