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
	readSize  = 4 << 10

	// outputGrace is how long to keep reading a stream that is still open after its job has ended, so that a child such
	// as tee can finish.
	outputGrace = 100 * time.Millisecond
)

// stream is a job's stdout or stderr. It logs each line and keeps the tail.
type stream struct {
	reader, writer *os.File
	copied         chan error
	log            func(line []byte)
	relay          io.Writer // may be nil

	line  []byte // not yet logged
	tail  []byte
	total int
}

// capture returns a stream that collects whatever is written to its writer, until finish is called.
func capture(log func(line []byte), relay io.Writer) (*stream, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &stream{reader: reader, writer: writer, log: log, relay: relay, copied: make(chan error, 1)}
	go func() {
		// The wrapper hides File.WriteTo, which would allocate a larger buffer for every job.
		_, err := io.CopyBuffer(s, struct{ io.Reader }{reader}, make([]byte, readSize))
		s.copied <- err
	}()
	return s, nil
}

func (s *stream) Write(data []byte) (int, error) {
	if s.relay != nil {
		_, _ = s.relay.Write(data)
	}
	s.total += len(data)
	s.tail = append(s.tail, data...)
	if len(s.tail) > 2*maxOutput {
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

// finish reads the remaining output of a job that has ended.
func (s *stream) finish(deadline time.Time) error {
	defer s.reader.Close()
	defer s.flush()
	s.writer.Close()
	_ = s.reader.SetReadDeadline(deadline) // cannot fail on a pipe
	if err := <-s.copied; !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	// On a busy machine, some of what the job itself wrote may still be in the pipe.
	_ = s.reader.SetReadDeadline(time.Time{})
	unread, err := unix.IoctlGetInt(int(s.reader.Fd()), unix.TIOCINQ)
	if err == nil {
		_, err = io.CopyN(s, s.reader, int64(unread))
	}
	return errors.Join(err, discard(s.reader))
}

// discard starts a process that drains a pipe for as long as a daemon holds it open. With no reader the daemon would
// die of SIGPIPE, and a goroutine would not survive a restart of the agent.
func discard(pipe *os.File) error {
	cmd := exec.Command("/bin/sh", "-c", "exec cat <&3 &")
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + defaultPath + ":" + os.Getenv("PATH")}
	cmd.ExtraFiles = []*os.File{pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}

// appendLine adds a message from the runner to a finished stream.
func (s *stream) appendLine(text string) {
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
		tail = tail[1:] // do not start in the middle of a character
	}
	return fmt.Appendf(nil, "[%d earlier bytes dropped]\n%s", s.total-len(tail), tail)
}
