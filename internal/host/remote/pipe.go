package remote

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
)

// pipe is a connection to the input and output of a command.
type pipe struct {
	net.Conn
	kill context.CancelFunc
	done chan struct{}
	err  error // why the command failed, once it is done
}

// startPipe starts a command on a host as root. It lasts until it ends or is closed.
func startPipe(h Host, args ...string) *pipe {
	near, far := net.Pipe()
	ctx, kill := context.WithCancel(context.Background())
	p := &pipe{Conn: near, kill: kill, done: make(chan struct{})}

	var stderr bytes.Buffer
	cmd := h.asRoot(ctx, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = far, &stderr, waitDelay
	input, _ := cmd.StdinPipe() // fails only if there are no free descriptors, and then Start fails too
	go func() {
		defer close(p.done)
		var feeding sync.WaitGroup
		defer feeding.Wait()
		defer far.Close()
		p.err = cmd.Start()
		if p.err == nil {
			feeding.Go(func() { _, _ = io.Copy(input, far) })
			p.err = cmd.Wait()
		}
		p.err = failure(h, p.err, &stderr)
	}()
	return p
}

func (p *pipe) Close() error {
	err := p.Conn.Close()
	p.kill()
	<-p.done
	return err
}
