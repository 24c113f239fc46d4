package introspect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// An agent holds two locks, which the kernel drops however it dies. The lock on its
// directory keeps a second agent out. The lock on infoFile proves that the file describes
// a living process; it is separate so that looking never makes a start fail.

const infoFile = "agent.json"

type lockMode int

const (
	shared lockMode = iota
	exclusive
	unlocked
)

var errLocked = errors.New("an agent is running there")

// ErrNotRunning is Find's error when no agent runs in the directory.
var ErrNotRunning = errors.New("the agent is not running")

// Info says where a running agent is. It is kept in agent.json in the agent's directory.
type Info struct {
	Name       string `json:"name"`
	PID        int    `json:"pid"`
	Socket     string `json:"socket"`
	MetricsURL string `json:"metrics-url"` // empty if the program serves the metrics itself

	// MetricsEverywhere says that the URL's port is open at all of the host's addresses.
	MetricsEverywhere bool `json:"metrics-everywhere,omitempty"`
}

// Find returns the agent that runs in dir. The error is [ErrNotRunning] if there is
// none, even if one was killed and its process ID has been used again.
func Find(dir string) (Info, error) {
	info, err := find(filepath.Join(dir, infoFile))
	if err != nil && !errors.Is(err, ErrNotRunning) {
		err = fmt.Errorf("cannot find the agent in %s: %w", dir, err)
	}
	return info, err
}

func find(path string) (info Info, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return info, ErrNotRunning
	} else if err != nil {
		return info, err
	}
	defer file.Close()
	switch err := flock(file, shared); {
	case err == nil:
		return info, ErrNotRunning
	case !errors.Is(err, errLocked):
		return info, err
	}
	err = json.NewDecoder(file).Decode(&info)
	return info, err
}

// Cleanup removes the socket, runtime directory and agent.json that a killed agent
// left. Call it before removing dir. It fails if an agent is running there.
func Cleanup(dir string) error {
	unlock, err := lockDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = errors.Join(removeRemains(dir), unlock())
	}
	if err != nil {
		return fmt.Errorf("cannot clean up %s: %w", dir, err)
	}
	return nil
}

// removeRemains is Cleanup for a caller that has locked dir.
func removeRemains(dir string) error {
	path := filepath.Join(dir, infoFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// It may have been killed just before it wrote the file, or just after it removed it.
		if runtime, err := runtimeDir(dir); err == nil && checkPrivate(runtime) == nil {
			removeSocket(filepath.Join(runtime, socketName))
		}
		return nil
	} else if err != nil {
		return err
	}
	// A file that was cut short by a power failure names nothing to remove, and a
	// path that has been put to another use since is not ours any more.
	var info Info
	if json.Unmarshal(data, &info) == nil {
		removeSocket(info.Socket)
	}
	return os.Remove(path)
}

// removeSocket removes a stale socket, and then its runtime directory if that is empty.
func removeSocket(path string) {
	runtime := filepath.Dir(path)
	if removeStaleSocket(path) == nil && strings.HasPrefix(filepath.Base(runtime), runtimePrefix) {
		_ = syscall.Rmdir(runtime)
	}
}

// publish writes the info file, which is locked from the moment that it appears.
func publish(dir string, info Info) (withdraw func() error, err error) {
	path := filepath.Join(dir, infoFile)
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	if err = errors.Join(flock(file, exclusive), json.NewEncoder(file).Encode(info)); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()), file.Close())
	}
	return func() error { return errors.Join(removeIfExists(path), file.Close()) }, nil
}

func lockDir(dir string) (unlock func() error, err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := flock(file, exclusive); err != nil {
		_ = file.Close()
		return nil, err
	}
	// Closing is not enough while a child that has yet to exec shares the file.
	return func() error { return errors.Join(flock(file, unlocked), file.Close()) }, nil
}
