package introspect

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

const (
	runtimePrefix = "plenum-agent-"
	socketName    = "agent.sock"

	// maxSocketPath is the limit of macOS. That of Linux is four bytes more.
	maxSocketPath = 103
)

// makeRuntimeDir makes a private directory with a path short enough for a socket.
// Each agent has its own, so that none has to ask who else uses it before removing it.
// It is not under XDG_RUNTIME_DIR, which goes at logout while agents stay.
func makeRuntimeDir(agentDir string) (string, error) {
	dir, err := runtimeDir(agentDir)
	if err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, checkPrivate(dir)
}

func runtimeDir(agentDir string) (string, error) {
	identity := rand.Text()
	if agentDir != "" {
		// A path can mean different directories, and a directory can have many paths.
		info, err := os.Stat(agentDir)
		if err != nil {
			return "", err
		}
		stat := info.Sys().(*syscall.Stat_t)
		identity = fmt.Sprint(os.Geteuid(), stat.Dev, stat.Ino)
	}
	sum := sha256.Sum256([]byte(identity))
	name := fmt.Sprintf("%s%x", runtimePrefix, sum[:8])

	dir := filepath.Join(os.TempDir(), name)
	if !filepath.IsAbs(dir) || len(filepath.Join(dir, socketName)) > maxSocketPath {
		dir = filepath.Join("/tmp", name)
	}
	return dir, nil
}

func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	switch owner := int(info.Sys().(*syscall.Stat_t).Uid); {
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory", dir)
	case owner != os.Geteuid():
		return fmt.Errorf("%s belongs to user %d", dir, owner)
	case info.Mode().Perm()&0o077 != 0:
		return fmt.Errorf("%s has mode %04o, which lets other users in", dir, info.Mode().Perm())
	}
	return nil
}

// listenPrivate listens on a socket that only its owner can use. Unlike net.Listen
// it can set the mode between bind and listen, before anyone is able to connect.
func listenPrivate(path string) (net.Listener, error) {
	if len(path) > maxSocketPath {
		return nil, fmt.Errorf("the path has %d bytes, and a socket's can have at most %d", len(path), maxSocketPath)
	}
	if err := removeStaleSocket(path); err != nil {
		return nil, err
	}

	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()

	if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, err
	}
	if err = os.Chmod(path, 0o600); err == nil {
		err = syscall.Listen(fd, syscall.SOMAXCONN)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return net.FileListener(file)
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
