package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

const (
	maxOutput = 512 << 10 // of each stream in a Result
	maxLine   = 16 << 10  // a longer line is logged in pieces

	// outputGrace is how long a stream that is still open after its job is read
	// on, for the sake of a child such as tee.
	outputGrace = 100 * time.Millisecond
)

// stream is a job's stdout or stderr. It logs each line and keeps the tail.
type stream struct {
	source, sink *os.File
	copied       chan error
	log          func(line []byte)

	line  []byte // not yet logged
	tail  []byte
	total int
}

// capture returns a stream that reads from its sink until finish is called.
func capture(log func(line []byte)) (*stream, error) {
	source, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &stream{source: source, sink: sink, log: log, copied: make(chan error, 1)}
	go func() {
		_, err := io.Copy(s, source)
		s.copied <- err
	}()
	return s, nil
}

func (s *stream) Write(data []byte) (int, error) {
	s.total += len(data)
	if s.tail = append(s.tail, data...); len(s.tail) > 2*maxOutput {
		s.tail = append(s.tail[:0], s.tail[len(s.tail)-maxOutput:]...)
	}
	for piece := range bytes.Lines(data) {
		s.line = append(s.line, piece...)
		if piece[len(piece)-1] == '\n' || len(s.line) >= maxLine {
			s.flush()
		}
	}
	return len(data), nil
}

func (s *stream) flush() {
	if line := bytes.TrimRight(s.line, "\r\n"); len(line) > 0 {
		s.log(line)
	}
	s.line = s.line[:0]
}

// finish takes in the last of the output of a job that has ended.
func (s *stream) finish(deadline time.Time) error {
	defer s.source.Close()
	defer s.flush()
	s.sink.Close()
	_ = s.source.SetReadDeadline(deadline) // a pipe always takes one
	if err := <-s.copied; !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	// On a busy machine, some of what the job itself wrote may still be in the pipe.
	_ = s.source.SetReadDeadline(time.Time{})
	unread, err := unix.IoctlGetInt(int(s.source.Fd()), unix.TIOCINQ)
	if err == nil {
		_, err = io.CopyN(s, s.source, int64(unread))
	}
	return errors.Join(err, discard(s.source))
}

// discard leaves a process to empty a pipe for as long as a daemon holds it. With
// no reader the daemon would die of SIGPIPE, and a goroutine would not last
// through a restart of the agent.
func discard(pipe *os.File) error {
	cmd := exec.Command("/bin/sh", "-c", "exec cat <&3 &")
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + defaultPath + ":" + os.Getenv("PATH")}
	cmd.ExtraFiles = []*os.File{pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}

// remark adds a line of the runner's own to a finished stream.
func (s *stream) remark(text string) {
	if len(s.tail) > 0 && s.tail[len(s.tail)-1] != '\n' {
		text = "\n" + text
	}
	fmt.Fprintln(s, text)
}

func (s *stream) bytes() []byte {
	if s.total <= maxOutput {
		return s.tail
	}
	tail := s.tail[len(s.tail)-maxOutput:]
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:] // text stays valid text
	}
	return fmt.Appendf(nil, "[%d earlier bytes dropped]\n%s", s.total-len(tail), tail)
}
