package params_test

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

func TestParseStorage(t *testing.T) {
	for arg, want := range map[string]string{
		"data=2": "2", "data=10G": "10240M", "data=1.5GiB,rootfs,3": "rootfs,3,1536M", "data=500MB": "500M",
		"data=rootfs,,1T": "rootfs,1048576M",
	} {
		if name, directive, err := params.ParseStorage(arg); name != "data" || directive.String() != want {
			t.Errorf("%s: got %s=%s and %v, want %s", arg, name, directive, err, want)
		}
	}
	for arg, want := range map[string]string{
		"data": "expected", "data=": "expected", "=1": "expected", "data=1,2": "expected", "data=1G,2G": "expected",
		"data=a,b": "expected", "data=0G": "expected", "data=10Q": "invalid size", "data=-1G": "invalid size",
		"data=99999999P": "too large",
	} {
		if _, _, err := params.ParseStorage(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}
