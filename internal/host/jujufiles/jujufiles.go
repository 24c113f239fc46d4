// Package jujufiles makes the files that charms and tools expect on a machine of Juju's.
//
// The programs are scripts in the machine agent's data directory. Outside that directory there are only links into it,
// and the directories that hold them. So a link's target proves whose it is, and nothing else is ever replaced or
// deleted.
package jujufiles

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/shell"
	"github.com/plenum-agents/plenum/internal/version"
)

const execName = "juju-exec"

const execScript = `#!/bin/sh
exec %s "$@"
`

const jujudScript = `#!/bin/sh
if [ "$*" != version ]; then
	echo 'ERROR this machine runs Plenum, whose jujud has only the command "version"' >&2
	exit 2
fi
[ ! -r /etc/os-release ] || . /etc/os-release
echo "%s-${ID:-linux}-%s"
`

// Programs returns the directory, in a machine's data directory, that has juju-exec and jujud.
func Programs(machineDir string) string { return filepath.Join(machineDir, "juju") }

// WritePrograms fills [Programs], with a juju-exec that runs the given plenumd. It keeps a file that is right.
func WritePrograms(machineDir, plenumd string) error {
	dir := Programs(machineDir)
	if err := files.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	call := shell.Quote(plenumd, execName, "--data-dir", machineDir, "--")
	return errors.Join(
		writeScript(filepath.Join(dir, execName), fmt.Appendf(nil, execScript, call)),
		writeScript(filepath.Join(dir, "jujud"), fmt.Appendf(nil, jujudScript, version.Juju, runtime.GOARCH)),
	)
}

func writeScript(path string, text []byte) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, text) {
		return nil
	}
	return files.WriteBytes(path, text, 0o755)
}
