//go:build unix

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

// bindPrivate is net.Listen, but sets the mode between bind and listen, before anyone is able to connect.
func bindPrivate(path string) (net.Listener, error) {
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

// flock locks a file without waiting. It returns errLocked if another process has the lock.
func flock(file *os.File, how lockMode) error {
	operation := map[lockMode]int{shared: syscall.LOCK_SH, exclusive: syscall.LOCK_EX, unlocked: syscall.LOCK_UN}[how]
	err := syscall.Flock(int(file.Fd()), operation|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errLocked
	}
	return os.NewSyscallError("flock", err)
}
