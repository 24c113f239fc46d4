package lxdtest

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Busybox is the alias of an image that every daemon has. It holds a shell, and gets
// its address by DHCP.
const Busybox = "busybox"

// HostAddress is an address of the test's own, which every container can reach.
const HostAddress = "10.77.0.1"

//go:embed setup.sh
var setupScript string

// Daemon is a running LXD, set up as by `lxd init --auto`.
type Daemon struct {
	// Dir is a directory that is deleted afterwards.
	Dir string

	process *exec.Cmd
}

// Start starts a daemon. It works only in a process that [Isolate] started.
func Start() (*Daemon, error) {
	if devices, err := net.Interfaces(); err != nil || !Inside() || hasNetwork(devices) {
		return nil, errors.Join(errors.New("LXD is only started in namespaces of its own"), err)
	}
	d := &Daemon{Dir: os.Getenv(dirVariable), process: exec.Command("lxd")}
	log, err := os.Create(filepath.Join(d.Dir, "lxd.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	d.process.Stdout, d.process.Stderr = log, log
	if err := errors.Join(os.MkdirAll(os.Getenv("LXD_DIR"), 0o711), d.process.Start()); err != nil {
		return nil, err
	}
	setup := exec.Command("bash", "-c", setupScript)
	setup.Dir = d.Dir
	if output, err := setup.CombinedOutput(); err != nil {
		logged, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("cannot set up LXD: %w\n%s%s", err, output, logged)
	}
	return d, nil
}

func hasNetwork(devices []net.Interface) bool {
	for _, device := range devices {
		if device.Flags&net.FlagUp != 0 && device.Flags&net.FlagLoopback == 0 {
			return true
		}
	}
	return false
}

// Stop deletes the containers, whose cgroups would outlive the namespaces, and ends the daemon.
func (d *Daemon) Stop() error {
	names, err := d.Try("list", "--format=csv", "--columns=n")
	if err == nil && names != "" {
		_, err = d.Try(append([]string{"delete", "--force"}, strings.Fields(names)...)...)
	}
	err = errors.Join(err, d.process.Process.Kill())
	_ = d.process.Wait() // it was killed
	return err
}

// Try runs lxc and returns its trimmed output. The error has its error output.
func (*Daemon) Try(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("lxc", args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("lxc %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(bytes.TrimSpace(output)), err
}

// LXC runs lxc, which must succeed, and returns its trimmed output.
func (d *Daemon) LXC(t testing.TB, args ...string) string {
	t.Helper()
	output, err := d.Try(args...)
	if err != nil {
		t.Fatalf("%v%s", err, output)
	}
	return output
}

// Inventory lists the daemon's instances, profiles, networks and ACLs, one a line.
func (d *Daemon) Inventory(t testing.TB) (list string) {
	t.Helper()
	for _, kind := range []string{"instances", "profiles", "networks", "network-acls"} {
		for _, word := range strings.Split(d.LXC(t, "query", "/1.0/"+kind), `"`) {
			// The host's own devices are networks too, and come and go with containers.
			if name, found := strings.CutPrefix(word, "/1.0/"); found && !strings.HasPrefix(name, "networks/veth") {
				list += name + "\n"
			}
		}
	}
	return list
}
