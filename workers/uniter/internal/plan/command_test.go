package plan_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

func TestWhenCommandsAndRebootsComeUp(t *testing.T) {
	remote := api.Unit{Name: "app/0", Life: api.Alive}
	settled := plan.Local{Unpacked: true, ThisBoot: "now"}
	for op := plan.Next(settled, remote); op.Kind != plan.Idle; op = plan.Next(settled, remote) {
		settled.State = settled.AfterHook(op.Hook)
	}
	settled.CommandWaiting = true
	for name, test := range map[string]struct {
		edit func(*plan.Local)
		want plan.OpKind
	}{
		"before install":            {func(l *plan.Local) { l.State = plan.State{} }, plan.RunHook},
		"beside a hook":             {func(l *plan.Local) { l.Config = "old" }, plan.RunCommand},
		"beside a hook, twice":      {func(l *plan.Local) { l.Config, l.AfterCommand = "old", true }, plan.RunHook},
		"twice":                     {func(l *plan.Local) { l.AfterCommand = true }, plan.RunCommand},
		"after a failed hook":       {func(l *plan.Local) { l.HookFailure = &plan.Failure{} }, plan.RunCommand},
		"with no charm":             {func(l *plan.Local) { l.CharmFailure = &plan.Failure{} }, plan.FailCommand},
		"with a reboot to do":       {func(l *plan.Local) { l.RebootFrom = "now" }, plan.Reboot},
		"once the reboot is behind": {func(l *plan.Local) { l.RebootFrom = "earlier" }, plan.RunCommand},
	} {
		local := settled
		test.edit(&local)
		if got := plan.Next(local, remote).Kind; got != test.want {
			t.Errorf("%s: the next step is %q, want %q", name, got, test.want)
		}
	}
}
