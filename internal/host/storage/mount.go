package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Mount makes a directory a mount point, as a location is on Juju. Database charms check for that before they install.
//
// The directory is mounted on itself. Nothing is hidden, and a service that starts before the agent after a reboot
// finds the same data. A directory that is a mount point already is left as it is.
func Mount(dir string) error {
	dir = resolve(dir)
	mounts, err := readMounts()
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(mounts, func(m mount) bool { return m.point == dir }):
		return nil
	case slices.ContainsFunc(mounts, func(m mount) bool { return contains(dir, m.point) }):
		return errors.New("that would hide the file systems that are mounted below it")
	}
	return unix.Mount(dir, dir, "", unix.MS_BIND, "")
}

// unmount undoes Mount. It does nothing, and returns true, if anything else is mounted at dir or below it.
func unmount(dir string) (foreignMounts bool, err error) {
	dir = resolve(dir)
	mounts, err := readMounts()
	if err != nil {
		return false, err
	}
	mounted := false
	for _, m := range mounts {
		if !contains(dir, m.point) {
			continue
		}
		if m.point != dir || !slices.ContainsFunc(mounts, m.isItselfIn) {
			return true, nil
		}
		mounted = true
	}
	if !mounted {
		return false, nil
	}
	return false, unix.Unmount(dir, unix.MNT_DETACH) // a workload may still have files open
}

// mount is a line of mountinfo.
type mount struct {
	id, parent, device string
	root, point        string // the directory of the file system, and where it is mounted
}

// isItselfIn reports whether m shows the very directory of parent that it covers.
func (m mount) isItselfIn(parent mount) bool {
	return parent.id == m.parent && parent.device == m.device &&
		m.root == filepath.Join(parent.root, strings.TrimPrefix(m.point, parent.point))
}

func readMounts() (mounts []mount, err error) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, fmt.Errorf("cannot list the mounts: %w", err)
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(string(text)) {
		if f := strings.Split(line, " "); len(f) > 4 {
			mounts = append(mounts, mount{f[0], f[1], f[2], unescape(f[3]), unescape(f[4])})
		}
	}
	return mounts, nil
}
