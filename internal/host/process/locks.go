package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// LockHolder returns the process that holds an exclusive flock(2) on a file or directory. It finds a process whose
// recorded identity has been damaged. It reads every process's open files, and so is slow.
func LockHolder(path string) (id ID, found bool, err error) {
	locked, err := os.Stat(path)
	if err != nil {
		return id, false, err
	}
	all, err := readAll()
	for _, s := range all {
		// The last check shows that the pid was not reused meanwhile.
		if s.holdsLock(locked) && s.Running() {
			return s.ID, true, nil
		}
	}
	return id, false, err
}

func (id ID) holdsLock(locked os.FileInfo) bool {
	dir := fmt.Sprintf("/proc/%d", id.PID)
	exclusive := []string{"FLOCK", "ADVISORY", "WRITE", strconv.Itoa(id.PID)}
	descriptors, _ := os.ReadDir(filepath.Join(dir, "fdinfo")) // it fails for another user's process
	for _, fd := range descriptors {
		info, _ := os.ReadFile(filepath.Join(dir, "fdinfo", fd.Name())) // it fails if the file has been closed
		for line := range strings.Lines(string(info)) {
			// Such as "lock: 1: FLOCK ADVISORY WRITE 1234 08:01:5678 0 EOF". A child that has inherited the file shows
			// its parent's pid.
			fields := strings.Fields(line)
			if len(fields) < 6 || !slices.Equal(fields[2:6], exclusive) {
				continue
			}
			if open, err := os.Stat(filepath.Join(dir, "fd", fd.Name())); err == nil && os.SameFile(open, locked) {
				return true
			}
		}
	}
	return false
}

// Args returns the process's command line, or nil if the process has ended.
func (id ID) Args() []string {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", id.PID))
	if err != nil || !id.Running() {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
}
