package hook

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/internal/hook/wire"
)

// maxID limits how much is read from a caller that has not yet sent the context ID.
const maxID = 256

// server serves one job's tools. Any user can list and connect to an abstract socket, so the server authenticates a
// caller by the context ID.
type server struct {
	address, id string
	tools       Toolbox
	known       []string // the names of all tools, including those that the job may not use

	callLock sync.Mutex // held while a tool runs; every call ends when the server is stopped
	cancel   context.CancelFunc
	tasks    sync.WaitGroup
}

func serve(ctx context.Context, tools Toolbox, known []string) (*server, error) {
	if tools == nil {
		tools = Tools{}
	}
	s := &server{address: "@plenum-hook-" + rand.Text(), id: rand.Text(), tools: tools, known: known}
	listener, err := net.Listen("unix", s.address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve hook tools: %w", err)
	}
	ctx, s.cancel = context.WithCancel(ctx)
	s.tasks.Go(func() {
		<-ctx.Done()
		listener.Close()
	})
	s.tasks.Go(func() {
		defer listener.Close() // so that if accepting fails, tools fail and do not hang
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.tasks.Go(func() { s.serveConn(ctx, conn) })
		}
	})
	return s, nil
}

// stop cuts off any call in progress, and waits for its tool to return.
func (s *server) stop() {
	s.cancel()
	s.tasks.Wait()
}

func (s *server) serveConn(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	exit := []byte{0}
	if err := s.handle(ctx, conn); err != nil {
		code := byte(1)
		if _, ok := errors.AsType[usageError](err); ok {
			code = 2
		}
		exit = fmt.Appendf([]byte{code}, "ERROR %v\n", err)
	}
	_ = wire.Send(conn, wire.Exit, exit) // the caller may have gone
}

func (s *server) handle(ctx context.Context, conn io.ReadWriter) error {
	_, id, err := wire.Receive(conn, maxID)
	if err != nil || subtle.ConstantTimeCompare(id, []byte(s.id)) != 1 {
		return fmt.Errorf("%s does not match the running hook", wire.ContextVar)
	}
	_, request, err := wire.Receive(conn, wire.MaxBody)
	if err != nil {
		return err
	}
	argv := strings.Split(string(request), "\x00")
	call := newCall(argv[0], argv[1:], conn, &s.callLock)
	if err := s.invoke(ctx, call); errors.Is(err, pflag.ErrHelp) {
		return wire.Send(conn, wire.Stdout, []byte(call.help()))
	} else if err != nil {
		return err
	}
	// callLock has been released by now, so a caller that reads slowly blocks no other tool.
	return call.sendOutput()
}

func (s *server) invoke(ctx context.Context, call *Call) (err error) {
	s.callLock.Lock()
	defer s.callLock.Unlock()
	defer func() {
		// The engine does not recover this goroutine's panics, so a panic would end every unit on the machine.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s failed in the agent: %v", call.Name, cause)
		}
	}()
	switch tool := s.tools.Tool(call.Name); {
	case ctx.Err() != nil:
		return ctx.Err()
	case tool != nil:
		return tool(ctx, call)
	case slices.Contains(s.known, call.Name):
		return fmt.Errorf("%s is not available in this context", call.Name)
	default:
		return Usagef("%q is not a hook tool", call.Name)
	}
}
