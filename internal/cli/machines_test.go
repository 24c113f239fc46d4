package cli

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/client/hosts"
)

func TestAddMachineWarnsThatLocalIgnoresTheBase(t *testing.T) {
	r := newCommandRig(t)
	warns := func(flags string) bool {
		return strings.Contains(r.run("plenum add-machine "+flags).err, "ignores the base")
	}
	if warns("--base ubuntu@24.04") {
		t.Error("a cloud other than local warned of the base")
	}

	controller, err := r.home.Controller("ci")
	must(t, err)
	controller.Cloud = hosts.LocalCloud
	must(t, r.home.Save(controller, true))
	for flags, want := range map[string]bool{"": false, "--base ubuntu@24.04": true, "--series noble": true} {
		if got := warns(flags); got != want {
			t.Errorf("add-machine %s: warned is %v, want %v", flags, got, want)
		}
	}
}
