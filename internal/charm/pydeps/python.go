package pydeps

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// interpreter is the Python behind python3, which may be only a slow shim.
type interpreter struct {
	Executable string `json:"executable"`
	Tag        string `json:"tag"`   // version and architecture, as in cpython-312-linux-x86_64
	Stamp      string `json:"stamp"` // of the executable, when it was probed
}

const probeScript = `import json, sys, sysconfig
tag = sys.implementation.cache_tag + sys.abiflags + "-" + sysconfig.get_platform()
print(json.dumps({"executable": sys.executable, "tag": tag}))`

// findPython probes python3, and caches the answer until that command or the real interpreter changes.
func findPython(ctx context.Context, cacheDir string) (interpreter, error) {
	var python interpreter
	command, err := exec.LookPath("python3")
	if err != nil {
		return python, missingError("python3 is not on this machine's PATH; install python3 and python3-pip")
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", command, stamp(command), os.Getenv("PYENV_VERSION")))
	cacheFile := filepath.Join(cacheDir, fmt.Sprintf("python-%x.json", key[:8]))
	cached, err := os.ReadFile(cacheFile)
	if err == nil && json.Unmarshal(cached, &python) == nil && python.Stamp == stamp(python.Executable) {
		return python, nil
	}

	// This runs outside the charm, whose .python-version is for its developers.
	output, err := run(ctx, cacheDir, nil, command, "-I", "-c", probeScript)
	if err != nil {
		return python, fmt.Errorf("%s does not run: %w", command, err)
	}
	python = interpreter{}
	if json.Unmarshal([]byte(lastLines(output, 1)), &python) != nil || !filepath.IsAbs(python.Executable) {
		return python, fmt.Errorf("%s is not Python 3: it printed %q", command, lastLines(output, 1))
	}
	python.Stamp = stamp(python.Executable)
	data, err := json.Marshal(python)
	if err != nil {
		return python, err
	}
	return python, files.WriteBytes(cacheFile, data, 0o644)
}

// stamp changes when the file that path leads to is replaced or removed.
func stamp(path string) string {
	resolved, _ := filepath.EvalSymlinks(path) // empty on an error, and then Stat fails
	info, err := os.Stat(resolved)
	if err != nil {
		return "missing"
	}
	return fmt.Sprintf("%s %d %d", resolved, info.Size(), info.ModTime().UnixNano())
}

// run returns the end of a command's output, which is also in its error.
func run(ctx context.Context, dir string, env []string, command string, args ...string) (string, error) {
	var output tail
	cmd := exec.CommandContext(ctx, command, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stdout, cmd.Stderr = &output, &output
	// pip starts compilers and more pips, which must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	switch err := cmd.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return string(output), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	default:
		return string(output), fmt.Errorf("%w\n%s", err, lastLines(string(output), 12))
	}
}

// tail keeps the last few kilobytes that were written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-8<<10):]
	return len(p), nil
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
