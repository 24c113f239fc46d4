package hook

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/plenum-agents/plenum/internal/hook/wire"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/internal/version"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Job is one run of a charm's code. Exactly one of Hook, Action and Command is set.
type Job struct {
	Hook   string
	Action string

	// Command is run by bash, or by sh if the host has no bash.
	Command string

	// Env has variables to add to the runner's own, each as NAME=VALUE.
	Env []string

	Tools Toolbox

	// Stdout and Stderr, if set, are given all of the output as it comes. Their errors are ignored.
	Stdout, Stderr io.Writer

	// Started, if set, is called as soon as the process exists. If it returns an error, the process is killed.
	Started func(process.ID) error
}

// String names the job. A command's text is left out, as it may hold a secret.
func (j Job) String() string {
	switch {
	case j.Hook != "":
		return j.Hook + " hook"
	case j.Action != "":
		return j.Action + " action"
	default:
		return "command"
	}
}

func (j Job) name() string { return cmp.Or(j.Hook, j.Action) }

func (j Job) validate() error {
	given := slices.DeleteFunc([]string{j.Hook, j.Action, j.Command}, func(s string) bool { return s == "" })
	switch {
	case len(given) != 1:
		return errors.New("a job needs exactly one of a hook, an action and a command")
	case strings.Contains(j.name(), "/") || strings.HasPrefix(j.name(), "."):
		return errors.New("its name is not valid: it must not contain a slash or start with a dot")
	}
	return nil
}

// dispatchPath returns where a charm without dispatch keeps the hook or action.
func (j Job) dispatchPath() string {
	if j.Action != "" {
		return "actions/" + j.Action
	}
	return "hooks/" + j.Hook
}

// argv returns what to execute, or nil if the charm has nothing for the job.
func (j Job) argv(charmDir string) ([]string, error) {
	// If the charm's directory were lost, every hook would otherwise count as missing, and so succeed.
	if _, err := os.Stat(charmDir); err != nil {
		return nil, err
	}
	if j.Command != "" {
		return ShellArgs(j.Command), nil
	}
	for _, name := range []string{"dispatch", j.dispatchPath()} {
		path := filepath.Join(charmDir, name)
		if _, err := os.Lstat(path); err == nil {
			return []string{path}, nil
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, err
		}
	}
	return nil, nil
}

// ShellArgs returns the program and arguments that run a command: bash, or sh if the host has no bash.
func ShellArgs(command string) []string {
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	return []string{shell, "-c", "--", command}
}

// environment builds the job's environment from scratch. If a name appears twice, the later value wins.
func (r *Runner) environment(job Job, at paths, tools *server) []string {
	env := append(baseEnvironment(), job.Env...)
	if job.Command == "" {
		env = append(env, "JUJU_DISPATCH_PATH="+job.dispatchPath())
	}
	return append(env,
		"PATH="+at.tools+":"+HostPath(),
		"CHARM_DIR="+at.charm,
		"JUJU_CHARM_DIR="+at.charm,
		"JUJU_UNIT_NAME="+r.Unit,
		"JUJU_VERSION="+version.Juju,
		"JUJU_HOOK_NAME="+job.Hook,
		"JUJU_AGENT_SOCKET_NETWORK=unix",
		wire.SocketVar+"="+tools.address,
		wire.ContextVar+"="+tools.id,
	)
}

// baseEnvironment has the variables that are not about a unit.
func baseEnvironment() []string {
	env := []string{
		"LANG=C.UTF-8",
		"TERM=tmux-256color",
		"DEBIAN_FRONTEND=noninteractive",
		"APT_LISTCHANGES_FRONTEND=none",
	}
	for _, name := range []string{"HOME", "TMPDIR"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// HostPath returns the PATH on which jobs find everything but the hook tools.
func HostPath() string { return cmp.Or(os.Getenv("PATH"), defaultPath) }
