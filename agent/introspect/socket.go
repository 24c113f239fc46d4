package introspect

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
)

const (
	runtimePrefix = "plenum-agent-"
	socketName    = "agent.sock"

	// maxSocketPath is the limit of macOS. That of Linux is four bytes more.
	maxSocketPath = 103
)

// listenPrivate listens on a socket that only its owner can use.
func listenPrivate(path string) (net.Listener, error) {
	if len(path) > maxSocketPath {
		return nil, fmt.Errorf("the path has %d bytes, and a socket's can have at most %d", len(path), maxSocketPath)
	}
	if err := removeStaleSocket(path); err != nil {
		return nil, err
	}
	return bindPrivate(path)
}

// removeStaleSocket removes what is at path only if it is a socket that nobody listens on.
func removeStaleSocket(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return errors.New("the file exists, and is not a socket")
	}
	conn, err := net.Dial("unix", path)
	switch {
	case err == nil:
		_ = conn.Close()
		return errors.New("another program listens there")
	case errors.Is(err, syscall.ECONNREFUSED):
		return removeIfExists(path)
	default:
		return err
	}
}

func removeIfExists(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
