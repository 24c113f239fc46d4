package remote

import (
	"strings"
	"testing"
)

func TestSudoIsNotBlamedForItsWarnings(t *testing.T) {
	const warning = "sudo: unable to resolve host db: Name or service not known"
	for message, want := range map[string]string{
		warning + "\nERROR the disk is full": "the disk is full",
		warning:                              "exit status 1",
		"sudo: setrlimit(RLIMIT_CORE): Operation not permitted\nno space": "no space",
		warning + "\nsudo: a password is required":                        "cannot become root on db: sudo: a pass",
	} {
		if got := (SSH{Host: "db"}).explain(1, message).Error(); !strings.HasPrefix(got, want) {
			t.Errorf("%q is explained as %q, want %q", message, got, want)
		}
	}
}
