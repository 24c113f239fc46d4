package testbin

import (
	"strings"
	"testing"
)

func TestAbsentReleaseSaysWhatToDo(t *testing.T) {
	absent := Release{Version: "0.0.1", Commit: strings.Repeat("1", 40)}
	err := absent.build(t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "lacks commit "+absent.Commit+"; use a full clone") {
		t.Errorf("got %v", err)
	}
}
