// Package jujuexec is the juju-exec command, with which a workload runs a command in a unit's hook context, and the
// [Server] that takes such commands for the unit's uniter.
//
// The caller connects to a socket in the unit's directory, and sends a [Request]. When the command's turn comes the
// server says that it has started, sends its output, and ends with its exit code. A caller whose connection closes
// before the start knows that nothing has run, and so tries again.
package jujuexec

import (
	"fmt"
	"os"

	"github.com/plenum-agents/plenum/internal/hook/wire"
)

// The messages that the hook tools' protocol lacks. The others are wire.Call, wire.Stdout and wire.Exit.
const (
	started wire.Kind = 'S'
	stderr  wire.Kind = 'E'
)

const socketFile = "exec.socket"

// Request is a command, and the context that it asks for.
type Request struct {
	Command []byte `json:"command"` // shell text, which need not be UTF-8

	// The other fields are set only together with Relation.
	Relation        *Relation `json:"relation,omitempty"`
	RemoteUnit      string    `json:"remote-unit,omitempty"`
	RemoteApp       string    `json:"remote-app,omitempty"`
	ForceRemoteUnit bool      `json:"force-remote-unit,omitempty"`
}

// Relation is a relation as the caller has named it. Endpoint may be empty.
type Relation struct {
	Endpoint string `json:"endpoint,omitempty"`
	ID       int    `json:"id"`
}

// withSocketPath calls use with a path to the socket in dir. The real path may be too long for a socket's address.
func withSocketPath(dir string, use func(path string) error) error {
	open, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer open.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", open.Fd(), socketFile))
}

// mayCall reports whether a user may run commands through an agent that runs as agentUser.
func mayCall(user, agentUser uint32) bool { return user == 0 || user == agentUser }

const notAllowed = "only root, or the user that the machine's agent runs as, may use juju-exec"
