// Package wire is the protocol between plenum-hook and the agent, for one tool call.
//
// The tool sends [Hello] and [Call]. The agent then sends requests, and finally [Exit]. The tool opens files, not the
// agent, so that a path such as /dev/stdin or ./file means what the charm intended.
//
// Keep this package's imports few, because they add to the start-up time of every tool call.
package wire

import (
	"errors"
	"io"
)

// The variables that tell a tool where its agent is.
const (
	ContextVar = "JUJU_CONTEXT_ID"
	SocketVar  = "JUJU_AGENT_SOCKET_ADDRESS"
)

// MaxBody limits the size of a message, and so of a file that a tool reads.
const MaxBody = 16 << 20

// ErrTooLarge is the error for a message that is over the limit.
var ErrTooLarge = errors.New("too much data for one hook tool call")

// Kind says what a message's body is.
type Kind byte

// What the tool sends.
const (
	Hello  Kind = 'h' // the context id
	Call   Kind = 'c' // the tool's name and arguments, separated by NUL
	Done   Kind = 'd' // answers Read with the content, and Write with nothing
	Failed Kind = 'f' // answers Read or Write with the cause
)

// What the agent sends.
const (
	Read   Kind = 'R' // a path, or "-" for stdin
	Write  Kind = 'W' // a path, NUL, and the content
	Stdout Kind = 'O'
	Exit   Kind = 'X' // one byte of exit code, then the text for stderr
)

// Send writes one message.
func Send(w io.Writer, kind Kind, body []byte) error {
	n := len(body)
	if n > MaxBody {
		return ErrTooLarge
	}
	_, err := w.Write(append([]byte{byte(kind), byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}, body...))
	return err
}

// Receive reads one message, whose body may have up to limit bytes.
func Receive(r io.Reader, limit uint32) (Kind, []byte, error) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	n := uint32(head[1])<<24 | uint32(head[2])<<16 | uint32(head[3])<<8 | uint32(head[4])
	if n > limit {
		return 0, nil, ErrTooLarge
	}
	body := make([]byte, n)
	_, err := io.ReadFull(r, body)
	return Kind(head[0]), body, err
}
