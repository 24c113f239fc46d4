// Command plenum-hook is every hook tool. Run through a link named after a tool,
// it passes the call to the agent that runs the hook and relays the answer.
//
// Charms call tools dozens of times a hook, so it must start fast: it links
// neither net nor fmt.
package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/plenum-agents/plenum/internal/hook/wire"
)

func main() {
	name := path.Base(os.Args[0])
	code, err := call(name, os.Args[1:])
	if err != nil {
		os.Stderr.WriteString("ERROR cannot run " + name + ": " + err.Error() + "\n")
		code = 1
	}
	os.Exit(code)
}

func call(name string, args []string) (code int, err error) {
	id, address := os.Getenv(wire.ContextVar), os.Getenv(wire.SocketVar)
	if id == "" || address == "" {
		return 0, errors.New("hook tools work only in a hook, an action or `plenum exec`")
	}
	agent, err := dial(address)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return 0, errors.New("the hook that started this process has ended")
	} else if err != nil {
		return 0, err
	}
	if err := wire.Send(agent, wire.Hello, []byte(id)); err != nil {
		return 0, err
	}
	// An agent that refuses the ID closes the connection, but its error message can still be read.
	err = wire.Send(agent, wire.Call, []byte(strings.Join(append([]string{name}, args...), "\x00")))
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		return 0, err
	}
	return serveRequests(agent)
}

func dial(address string) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), address), syscall.Connect(fd, &syscall.SockaddrUnix{Name: address})
}

// serveRequests carries out the agent's requests, until the agent sends an exit code.
func serveRequests(agent io.ReadWriter) (code int, err error) {
	for err == nil {
		kind, body, receiveErr := wire.Receive(agent, wire.MaxBody)
		switch {
		case receiveErr != nil:
			err = errors.New("the hook ended before the agent answered")
		case kind == wire.Read:
			data, failure := read(string(body))
			err = reply(agent, data, failure)
		case kind == wire.Write:
			file, data, _ := bytes.Cut(body, []byte{0})
			err = reply(agent, nil, os.WriteFile(string(file), data, 0o666))
		case kind == wire.Stdout:
			_, err = os.Stdout.Write(body)
		case kind == wire.Exit && len(body) > 0:
			os.Stderr.Write(body[1:])
			return int(body[0]), nil
		default:
			err = errors.New("the agent sent an unknown message: it may be of another version")
		}
	}
	return 0, err
}

func read(name string) (data []byte, err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err = io.ReadAll(io.LimitReader(file, wire.MaxBody+1))
	if len(data) > wire.MaxBody {
		return nil, wire.ErrTooLarge
	}
	return data, err
}

func reply(agent io.Writer, data []byte, failure error) error {
	if failure != nil {
		return wire.Send(agent, wire.Failed, []byte(failure.Error()))
	}
	return wire.Send(agent, wire.Done, data)
}
