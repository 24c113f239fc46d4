// Package hook runs a charm's code, and serves the hook tools that it calls.
//
// A [Runner] runs one [Job]: a hook, an action or a shell command. The job finds
// every tool on its PATH, as a link to plenum-hook, which passes the call back to
// the job's [Toolbox]. A toolbox for a restricted hook is a few lines:
//
//	hook.Tools{"juju-log": hook.NewLog(logging, unit).Tool, "add-metric": addMetric}
package hook

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/host/process"
)

const (
	// killTimeout limits the wait for a killed process group, which may be stuck in the kernel.
	killTimeout = 10 * time.Second

	// cannotExecute is the shell's exit code for a file that it could not start.
	cannotExecute = 126

	// signalBase is what the shell adds to a signal's number, to make an exit code.
	signalBase = 128
)

// Runner runs the code of one unit's charm. Several jobs may run at once.
type Runner struct {
	Unit     string
	CharmDir string

	// ToolNames are the tools on every job's PATH, whether or not the job's toolbox has them.
	ToolNames []string

	// ToolsDir is where the runner keeps a link to Binary for each tool.
	ToolsDir string

	// Binary is the path of plenum-hook.
	Binary string

	Logging *loggo.Context

	linkedAt atomic.Int64 // when ToolsDir was last modified, in Unix nanoseconds, as of the last check of its links
}

// Result is how a job ended.
type Result struct {
	// Missing says that the charm has no such hook or action, so nothing ran.
	Missing bool

	// ExitCode follows the shell's convention: it is 128 plus the signal if a signal ended the job, and 126 if the job
	// could not be executed. In both cases, Stderr ends with the cause.
	ExitCode int

	// Signal is the signal that ended the job, if one did. A script that exits with the same code has none.
	Signal syscall.Signal

	// Stdout and Stderr have the last 512 KiB of each, and say so if there was more.
	Stdout, Stderr []byte
}

// Run runs a job to its end, and leaves alone any daemon that it started.
//
// If ctx ends first, Run kills the job's process group and returns ctx.Err(). Any other error is a failure of the
// agent, not of the charm. No tool is still running once Run has returned.
func (r *Runner) Run(ctx context.Context, job Job) (Result, error) {
	result, err := r.run(ctx, job)
	if err != nil && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("cannot run %s: %w", job, err)
	}
	return result, err
}

func (r *Runner) run(ctx context.Context, job Job) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if err := job.validate(); err != nil {
		return Result{}, err
	}
	at, err := r.absolutePaths()
	if err != nil {
		return Result{}, err
	}
	argv, err := job.argv(at.charm)
	if err != nil || argv == nil {
		return Result{Missing: err == nil}, err
	}
	if err := r.linkTools(at); err != nil {
		return Result{}, err
	}

	// The tools outlive ctx, so that a script blocked in one is killed before it can go on.
	tools, err := serve(context.WithoutCancel(ctx), job.Tools, r.ToolNames)
	if err != nil {
		return Result{}, err
	}
	defer tools.stop()
	return r.execute(ctx, job, at.charm, argv, r.environment(job, at, tools))
}

// execute runs a job's process, and collects its output.
func (r *Runner) execute(ctx context.Context, job Job, dir string, argv, env []string) (Result, error) {
	stdout, err := capture(r.lineLogger(job, loggo.DEBUG), job.Stdout)
	if err != nil {
		return Result{}, err
	}
	stderr, err := capture(r.lineLogger(job, loggo.WARNING), job.Stderr)
	if err != nil {
		return Result{}, errors.Join(err, stdout.finish(time.Now()))
	}
	code, err := supervise(ctx, job, func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = dir, env
		cmd.Stdout, cmd.Stderr = stdout.writer, stderr.writer
		return cmd
	})
	deadline := time.Now().Add(outputGrace)
	if failed := errors.Join(stdout.finish(deadline), stderr.finish(deadline)); failed != nil {
		// The job has run, so only log this. An error would make the caller think that it had not.
		r.Logging.GetLogger("unit."+r.Unit).Warningf("a process left by %s may fail when it writes: %v", job, failed)
	}
	var signal syscall.Signal
	if cause, ok := errors.AsType[charmError](err); ok {
		stderr.appendLine(string(cause))
		signal = syscall.Signal(max(0, code-signalBase))
	} else if err != nil {
		return Result{}, err
	}
	return Result{ExitCode: code, Signal: signal, Stdout: stdout.bytes(), Stderr: stderr.bytes()}, nil
}

// paths are a runner's CharmDir, ToolsDir and Binary, made absolute.
type paths struct{ charm, tools, binary string }

func (r *Runner) absolutePaths() (paths, error) {
	charm, errCharm := filepath.Abs(r.CharmDir)
	tools, errTools := filepath.Abs(r.ToolsDir)
	binary, errBinary := filepath.Abs(r.Binary)
	return paths{charm, tools, binary}, errors.Join(errCharm, errTools, errBinary)
}

// lineLogger returns a function that logs a line of the job's output. A command's output is not logged, because it may
// contain a secret.
func (r *Runner) lineLogger(job Job, level loggo.Level) func(line []byte) {
	if job.Command != "" {
		return func([]byte) {}
	}
	logger := r.Logging.GetLogger("unit." + r.Unit + "." + job.name())
	return func(line []byte) { logger.Logf(level, "%s", line) }
}

// charmError is a failure of the charm that the charm could not report itself, such as a fatal signal.
type charmError string

func (f charmError) Error() string { return string(f) }

// supervise starts the job's process, waits for it to end, and returns its exit code.
func supervise(ctx context.Context, job Job, command func() *exec.Cmd) (int, error) {
	// Pdeathsig fires when the thread that forked ends, so keep that thread until then.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd, err := start(ctx, command)
	if err != nil {
		return cannotExecute, classifyStartError(cmd, err)
	}
	defer engine.Note(ctx, fmt.Sprintf("running %s (pid %d)", job, cmd.Process.Pid))()

	id, err := process.Identify(cmd.Process.Pid)
	if err == nil && job.Started != nil {
		err = job.Started(id)
	}
	if err != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // not yet reaped, so the group is still ours
		_ = cmd.Wait()
		return 0, killGroup(ctx, id, err)
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, killGroup(ctx, id, err)
	}
	// A job that exited has its result, even if ctx ended at the same moment.
	switch status := cmd.ProcessState.Sys().(syscall.WaitStatus); {
	case status.Exited():
		return status.ExitStatus(), nil
	case ctx.Err() != nil:
		return 0, killGroup(ctx, id, ctx.Err())
	default:
		return signalBase + int(status.Signal()), charmError(fmt.Sprintf("%s ended by %s", job, cmd.ProcessState))
	}
}

// start starts the command, and retries while its file is busy. A file that was just unpacked can still be open for
// writing, in a child that another unit has forked but that has not yet called exec.
func start(ctx context.Context, command func() *exec.Cmd) (*exec.Cmd, error) {
	for delay := time.Millisecond; ; delay *= 2 {
		cmd := command()
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || delay > time.Second {
			return cmd, err
		}
		select {
		case <-ctx.Done():
			return cmd, ctx.Err()
		case <-time.After(delay):
		}
	}
}

// classifyStartError turns a failure to start into a charmError, if the file is the cause.
func classifyStartError(cmd *exec.Cmd, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	cause := errno.Error()
	switch errno {
	case syscall.ENOENT:
		cause = "the interpreter on its #! line does not exist"
		if _, err := os.Stat(cmd.Path); errors.Is(err, fs.ErrNotExist) {
			cause = "it is a link to a file that does not exist"
		}
	case syscall.ENOEXEC:
		cause = "it has no #! line, and is not a program for this machine"
	case syscall.EACCES:
		cause += " (is it executable?)"
	case syscall.EPERM, syscall.EISDIR, syscall.ENOTDIR, syscall.ELOOP, syscall.ELIBBAD, syscall.ETXTBSY, syscall.E2BIG:
	default:
		return err
	}
	return charmError(fmt.Sprintf("cannot execute %s: %s", cmd.Path, cause))
}

// killGroup kills the remaining processes of a job that cause has interrupted, and returns cause.
func killGroup(ctx context.Context, id process.ID, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	if err := id.KillGroup(ctx); err != nil {
		return fmt.Errorf("%w, and process group %d is still running: %s", cause, id.PID, err.Error())
	}
	return cause
}
