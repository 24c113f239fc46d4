package jujuexec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/hook/wire"
)

// requestTimeout keeps a caller that sends nothing from delaying the others for long.
const requestTimeout = 10 * time.Second

// Server takes one unit's commands. It offers them one at a time, and the others wait in the socket's backlog. An idle
// server therefore costs only one goroutine.
type Server struct {
	waiting atomic.Pointer[Call]
	cancel  context.CancelFunc
	stopped chan struct{}
}

// Listen serves the socket in a unit's directory. It calls arrived whenever a call begins to wait. The caller must
// Close the server.
func Listen(ctx context.Context, unitDir string, arrived func()) (*Server, error) {
	var listener *net.UnixListener
	socket := filepath.Join(unitDir, socketFile)
	err := withSocketPath(unitDir, func(path string) (err error) {
		if err := files.Remove(socket); err != nil {
			return err
		}
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path}); err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false) // path is about to lose its meaning
		if err := os.Chmod(socket, 0o600); err != nil {
			return errors.Join(err, listener.Close())
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen for juju-exec at %s: %w", socket, err)
	}

	s := &Server{stopped: make(chan struct{})}
	ctx, s.cancel = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		defer close(s.stopped)
		defer os.Remove(socket)
		for ctx.Err() == nil {
			if conn, err := listener.AcceptUnix(); err == nil {
				s.serve(ctx, conn, arrived)
			} else {
				_ = sleep.For(ctx, time.Second) // the agent may be short of files just now
			}
		}
	}()
	return s, nil
}

// Close stops the server. Callers whose commands have not started will try the next server.
func (s *Server) Close() {
	s.cancel()
	<-s.stopped
}

// Waiting reports whether there is a call to take.
func (s *Server) Waiting() bool { return s.waiting.Load() != nil }

// Take returns the call that is waiting, or nil. The caller must end the call with Exit or Fail.
func (s *Server) Take() *Call { return s.waiting.Swap(nil) }

func (s *Server) serve(ctx context.Context, conn *net.UnixConn, arrived func()) {
	call := &Call{conn: conn, ended: make(chan struct{})}
	interrupt := context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })
	err := call.receive()
	interrupt()
	switch {
	case ctx.Err() != nil:
		conn.Close()
		return
	case err != nil:
		call.Fail(err)
		return
	}
	s.waiting.Store(call)
	arrived()
	select {
	case <-call.ended:
	case <-ctx.Done():
		if s.Take() != nil { // a command that has been taken may outlive ctx
			conn.Close()
		}
	}
}

// Call is a request whose caller is waiting. A caller that goes away once the command has started does not affect it,
// because a charm may well restart the workload that has called it.
type Call struct {
	Request

	conn    *net.UnixConn
	sending sync.Mutex
	ended   chan struct{}
}

func (c *Call) receive() error {
	if err := checkPeer(c.conn); err != nil {
		return err
	}
	_ = c.conn.SetReadDeadline(time.Now().Add(requestTimeout)) // if this fails, so does the read
	_, body, err := wire.Receive(c.conn, wire.MaxBody)
	if err == nil {
		err = json.Unmarshal(body, &c.Request)
	}
	if err != nil {
		return fmt.Errorf("cannot read the request: %w", err)
	}
	return nil
}

// checkPeer does not rely on the socket's mode, which is set only after the socket has appeared.
func checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(controlErr, err); err != nil {
		return fmt.Errorf("cannot identify the caller: %w", err)
	}
	if !mayCall(peer.Uid, uint32(os.Geteuid())) {
		return errors.New(notAllowed)
	}
	return nil
}

// Start tells the caller that the command is about to run. It fails if the caller has given up waiting.
func (c *Call) Start() error { return c.send(started, nil) }

// Stdout returns a writer for the command's standard output. It never fails.
func (c *Call) Stdout() io.Writer { return output{c, wire.Stdout} }

// Stderr is like Stdout.
func (c *Call) Stderr() io.Writer { return output{c, stderr} }

// Exit ends the call with the command's exit code.
func (c *Call) Exit(code int) { c.end([]byte{byte(code)}) }

// Fail ends the call with an error.
func (c *Call) Fail(err error) { c.end(fmt.Appendf([]byte{1}, "ERROR %v\n", err)) }

func (c *Call) end(exit []byte) {
	_ = c.send(wire.Exit, exit) // the caller may have gone
	c.conn.Close()
	close(c.ended)
}

// sendTimeout is how long a caller that is suspended may delay the command, and so all of the machine's hooks.
const sendTimeout = 20 * time.Second

func (c *Call) send(kind wire.Kind, body []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.conn.SetWriteDeadline(time.Now().Add(sendTimeout)) // if this fails, so does the write
	err := wire.Send(c.conn, kind, body)
	if err != nil {
		c.conn.Close() // part of a message may have been sent
	}
	return err
}

type output struct {
	call *Call
	kind wire.Kind
}

func (o output) Write(data []byte) (int, error) {
	_ = o.call.send(o.kind, data)
	return len(data), nil
}
