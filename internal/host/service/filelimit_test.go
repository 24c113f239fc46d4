package service

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestFileLimitIsRaisedAndNeverLowered(t *testing.T) {
	var before syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before); err != nil {
		t.Fatal(err)
	}
	for given, want := range map[uint64]uint64{512: min(openFiles, before.Max), before.Max: before.Max} {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: given, Max: before.Max}); err != nil {
			t.Fatal(err)
		}
		if err := RaiseFileLimit(t.Context()); err != nil {
			t.Fatal(err)
		}
		output, err := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -n").Output()
		if got := strings.TrimSpace(string(output)); got != strconv.FormatUint(want, 10) {
			t.Errorf("given %d, a child has the limit %q (%v), want %d", given, got, err, want)
		}
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before); err != nil {
		t.Fatal(err)
	}
}
