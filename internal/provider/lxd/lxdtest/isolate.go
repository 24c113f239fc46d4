// Package lxdtest runs a test beside a throwaway LXD daemon.
//
// The daemon, its containers and the test share private network, mount, PID and cgroup
// namespaces. Nothing in them can reach another host, and all of it ends with the test.
// That takes root, and the packages of .ci/install-real.
package lxdtest

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// dirVariable gives a program that runs in the namespaces its working directory.
const dirVariable = "PLENUM_LXDTEST_DIR"

//go:embed init.sh
var initScript string

// Run calls body with a new daemon, and with LXD_DIR set. To get into the namespaces it
// runs the top-level test t again in a new process, so it must be all that the test does.
//
// Each prepare is called first, outside, to fetch what body needs into [Daemon.Dir].
func Run(t *testing.T, body func(*Daemon), prepare ...func(dir string)) {
	t.Helper()
	if Inside() {
		d, err := Start()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := d.Stop(); err != nil {
				t.Error(err)
			}
		})
		body(d)
		return
	}

	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, found := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); found {
		pattern += "/" + subtests
	}
	args := []string{"-test.run=" + pattern, fmt.Sprint("-test.v=", testing.Verbose()), "-test.timeout=15m"}
	if err := Isolate(t.Context(), t.Output(), args, prepare...); err != nil {
		t.Fatal(err)
	}
}

// Inside reports whether this process was started by [Isolate].
func Inside() bool { return os.Getenv(dirVariable) != "" }

// Isolate runs this program again, with args, in new namespaces. There it may call [Start].
func Isolate(ctx context.Context, output io.Writer, args []string, prepare ...func(dir string)) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "plenum-lxd-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o711); err != nil { // containers pass through it as other users
		return err
	}
	for _, fetch := range prepare {
		fetch(dir)
	}

	cmd := exec.CommandContext(ctx, "unshare", append([]string{
		"--net", "--mount", "--pid", "--cgroup", "--fork", "--kill-child", "--mount-proc",
		"bash", "-c", initScript, "init", self,
	}, args...)...)
	cmd.Env = append(os.Environ(), dirVariable+"="+dir, "LXD_DIR="+dir+"/lxd", "LXD_CONF="+dir+"/lxc", "LXD_SOCKET=")
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // the signal is sent when the parent thread ends
	defer runtime.UnlockOSThread()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("in the namespaces: %w", err)
	}
	return nil
}
