//go:build unix

// Package childprocess runs a program as a worker.
//
// The program gets a process group of its own, so a Ctrl-C at the terminal reaches only the
// parent, which then stops it in order. Each line of its output goes to [engine.Logger].
package childprocess

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

const (
	maxLine = 64 << 10 // a longer line is logged in pieces

	// lastOutput is how long to keep reading after KILL, in case a process has left the group.
	lastOutput = 100 * time.Millisecond
)

// Config describes a program to run.
type Config struct {
	// Command is the program and its arguments. No shell is involved.
	Command []string

	// Dir is its working directory. The default is the parent's.
	Dir string

	// Env has KEY=VALUE entries, which are added to the parent's environment.
	Env []string
}

// Manifold returns a manifold that runs a program. It is starting until the program has been
// executed. An exit status other than 0 is the worker's error; to treat 0 as one too, give the
// manifold a MustRun [engine.Policy].
//
// To stop, the whole group gets TERM. The worker waits until the program has exited and no
// process has its output open, and then sends KILL to the rest of the group. If that wait nears
// the worker's deadline, it sends KILL early and fails. Processes that the program leaves in its
// group when it exits get the same signals. On Linux, the program is also killed if the parent dies.
func Manifold(wire func(*engine.In) Config) dependency.Manifold { return engine.Serve(wire, run) }

func run(ctx context.Context, cfg Config, ready func()) error {
	if len(cfg.Command) == 0 {
		return errors.New("cannot run a child process: Command is empty")
	}
	// Linux sends the parent-death signal when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	c, err := start(cfg, engine.Logger(ctx))
	if err != nil {
		return fmt.Errorf("cannot run %s: %w", cfg.Command[0], err)
	}
	engine.SetReport(ctx, func() map[string]any { return map[string]any{"pid": c.pid} })
	ready()

	var asked bool
	select {
	case <-ctx.Done():
		asked = true
	case <-c.exited:
	}
	switch killed := c.stop(ctx); {
	case killed && asked && endedBy(c.err, syscall.SIGKILL):
		return fmt.Errorf("%s did not stop on TERM, and was killed", cfg.Command[0])
	case killed && asked:
		return fmt.Errorf("%s has exited, but a process that it started did not stop on TERM", cfg.Command[0])
	case c.err == nil || (asked && endedBy(c.err, syscall.SIGTERM)):
		return nil
	default:
		return fmt.Errorf("%s: %w", cfg.Command[0], c.err)
	}
}

// child is a program and its process group.
type child struct {
	pid    int
	pipes  []*os.File
	exited chan struct{} // closed once err is set
	err    error
	gone   chan struct{} // closed once the program has exited, and no process has its output open
}

func start(cfg Config, log *slog.Logger) (*child, error) {
	cmd := exec.Command(cfg.Command[0], cfg.Command[1:]...)
	cmd.Dir, cmd.SysProcAttr = cfg.Dir, processAttributes()
	cmd.Env = append(cmd.Environ(), cfg.Env...)

	// With the pipes of package exec, the exit of the program could not be told from the end of its output.
	c := &child{exited: make(chan struct{}), gone: make(chan struct{})}
	for _, output := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			c.closePipes()
			return nil, err
		}
		defer w.Close()
		c.pipes, *output = append(c.pipes, r), w
	}
	if err := cmd.Start(); err != nil {
		c.closePipes()
		return nil, err
	}
	c.pid = cmd.Process.Pid

	var reading sync.WaitGroup
	for i, stream := range []string{"stdout", "stderr"} {
		reading.Go(func() { logLines(c.pipes[i], log.With("stream", stream)) })
	}
	go func() {
		c.err = cmd.Wait()
		close(c.exited)
		reading.Wait()
		close(c.gone)
	}()
	return c, nil
}

// stop ends the whole group, and reports whether TERM was not enough.
func (c *child) stop(ctx context.Context) (killed bool) {
	stopCtx, cancel := engine.StopContext(ctx)
	defer cancel()
	_ = syscall.Kill(-c.pid, syscall.SIGTERM) // the group may be empty already
	select {
	case <-c.gone:
	case <-stopCtx.Done():
		killed = true
	}

	_ = syscall.Kill(-c.pid, syscall.SIGKILL) // also for members that had closed their output
	for _, pipe := range c.pipes {
		_ = pipe.SetReadDeadline(time.Now().Add(lastOutput))
	}
	<-c.gone
	c.closePipes()
	return killed
}

func (c *child) closePipes() {
	for _, pipe := range c.pipes {
		_ = pipe.Close()
	}
}

func logLines(r io.Reader, log *slog.Logger) {
	lines := bufio.NewReaderSize(r, maxLine)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		log.Info("output", "line", string(line))
	}
}

// endedBy reports whether a signal ended a program, or the command of a shell.
func endedBy(err error, signal syscall.Signal) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return false
	}
	status, ok := exit.Sys().(syscall.WaitStatus)
	return ok && (status.Signal() == signal || status.ExitStatus() == 128+int(signal))
}
