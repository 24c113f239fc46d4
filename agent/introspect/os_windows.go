package introspect

import (
	"errors"
	"fmt"
	"net"
	"os"
)

var errNoDirs = fmt.Errorf("an agent's directory cannot be locked on Windows: %w", errors.ErrUnsupported)

// makeRuntimeDir relies on the temporary directory, which on Windows is the user's own.
func makeRuntimeDir(string) (string, error) { return os.MkdirTemp("", runtimePrefix) }

func runtimeDir(string) (string, error) { return "", errNoDirs }

func checkPrivate(string) error { return errNoDirs }

// bindPrivate leaves the socket with the access rights of its directory.
func bindPrivate(path string) (net.Listener, error) { return net.Listen("unix", path) }

func flock(*os.File, lockMode) error { return errNoDirs }
