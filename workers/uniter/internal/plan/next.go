package plan

import (
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
)

// Local is what a unit has done, and what only its agent knows.
type Local struct {
	State

	// Unpacked says that State.Charm is completely unpacked on disk.
	Unpacked bool

	// ThisBoot identifies the machine's current boot.
	ThisBoot string

	// RetryDue and UpdateStatusDue say that a timer has run out.
	RetryDue        bool
	UpdateStatusDue bool

	// CommandWaiting says that juju-exec has a command to run. AfterCommand says that the last step was such a command.
	CommandWaiting bool
	AfterCommand   bool

	// Now is the current time, which decides whether a secret is due to be rotated or has expired.
	Now time.Time
}

// OpKind says what an Op does.
type OpKind string

// The kinds of operation.
const (
	Idle        OpKind = "idle"         // wait for a change
	Deploy      OpKind = "deploy"       // unpack the remote charm
	RunHook     OpKind = "run hook"     // run Hook
	SkipHook    OpKind = "skip hook"    // record Hook as done, without running it
	DropHook    OpKind = "drop hook"    // forget the failed hook, which no longer applies
	RunAction   OpKind = "run action"   // run Action
	FailAction  OpKind = "fail action"  // end Action, which was cut short
	RunCommand  OpKind = "run command"  // run the command that is waiting
	FailCommand OpKind = "fail command" // refuse that command, because the charm could not be set up
	Reboot      OpKind = "reboot"       // reboot the machine, as the charm has asked
	Enter       OpKind = "enter"        // enter Relations
	Leave       OpKind = "leave"        // leave Relations, which need no more hooks
	Die         OpKind = "die"          // make the unit dead, and end the agent
)

// Op is one step of a uniter.
type Op struct {
	Kind      OpKind
	Hook      Hook
	Action    api.Action
	Relations []int

	// Resolved is the operator's resolution, if the step is the answer to one.
	Resolved api.Resolution
}

// Next returns the step to take.
func Next(local Local, remote api.Unit) Op {
	if local.CommandWaiting && local.AfterCommand {
		// Commands take turns with the other steps, so that a busy workload cannot hold up its unit.
		without := local
		without.CommandWaiting = false
		if op := Next(without, remote); op.Kind != Idle {
			return op
		}
	}
	p := planner{Local: local, remote: remote}
	rules := []rule{
		p.reboot,
		p.abandonedAction,
		p.charmFiles,
		p.failedHook,
		p.unfinishedUpgrade,
		p.configAfterUpgrade,
		p.firstStart,
		p.initialStorage,
		p.install,
		p.startAfterReboot,
		p.newRelations,
		p.leadership,
		p.secrets,
		p.action,
		p.detachStorage,
		p.addedStorage,
		p.newCharm,
		p.configChanged,
		p.relationChanges,
		p.updateStatus,
	}
	if remote.Life != api.Alive {
		rules = []rule{
			p.dead,
			p.reboot,
			p.abandonedAction,
			p.neverInstalled,
			p.charmFiles,
			p.failedHook,
			p.unfinishedUpgrade,
			p.action,
			p.detachStorage,
			p.relationChanges,
			p.stop,
			p.remove,
			p.die,
		}
	}
	for _, applies := range rules {
		switch op, ok := applies(); {
		case ok && op.Kind == Deploy && remote.Charm.AwaitsProfile:
			return Op{Kind: Idle}
		case ok:
			return op
		}
	}
	return Op{Kind: Idle}
}

// rule returns a step, and whether the step is due. A rule may assume that no earlier rule's step was due.
type rule func() (Op, bool)

type planner struct {
	Local
	remote api.Unit
}

func (p planner) run(h Hook) Op { return Op{Kind: RunHook, Hook: h.withRemoteState(p.Local, p.remote)} }

func (p planner) hookIf(due bool, kind HookKind) (Op, bool) {
	if !due {
		return Op{}, false
	}
	return p.run(Hook{Kind: kind}), true
}

func (p planner) dead() (Op, bool) { return Op{Kind: Die}, p.remote.Life == api.Dead }

// reboot finishes a reboot that was cut short, because the agent was killed after the hook had been committed.
func (p planner) reboot() (Op, bool) {
	return Op{Kind: Reboot}, p.RebootFrom != "" && p.RebootFrom == p.ThisBoot
}

// abandonedAction ends an action that started and never committed. It is not run again.
func (p planner) abandonedAction() (Op, bool) {
	i := slices.IndexFunc(p.remote.Actions, func(a api.Action) bool { return a.Started })
	if i < 0 {
		return Op{}, false
	}
	return Op{Kind: FailAction, Action: p.remote.Actions[i]}, true
}

func (p planner) neverInstalled() (Op, bool) {
	return Op{Kind: Die}, !p.Installed && p.HookFailure == nil && len(p.Storage) == 0
}

// charmFiles gets a charm onto the disk. Until one is there, nothing else can happen.
func (p planner) charmFiles() (Op, bool) {
	resolved, wanted := p.remote.Resolved, CharmOf(p.remote)
	if f := p.CharmFailure; f != nil {
		if resolved != "" || p.RetryDue || f.Charm != wanted {
			return Op{Kind: Deploy, Resolved: resolved}, true
		}
		if len(p.remote.Actions) > 0 {
			return Op{Kind: FailAction, Action: p.remote.Actions[0]}, true
		}
		if p.CommandWaiting {
			return Op{Kind: FailCommand}, true
		}
		return Op{Kind: Idle}, true
	}
	beforeInstall := p.HookFailure == nil && !p.Installed
	forced := p.HookFailure != nil && p.remote.Charm.Force
	replace := p.Charm != wanted && (beforeInstall || forced)
	return Op{Kind: Deploy}, !p.Unpacked || replace
}

// failedHook blocks all other hooks until the failed hook has been retried or resolved.
func (p planner) failedHook() (Op, bool) {
	if p.HookFailure == nil {
		return Op{}, false
	}
	failed, resolved := p.HookFailure.Hook, p.remote.Resolved
	switch {
	case resolved == api.ResolveSkip:
		return Op{Kind: SkipHook, Hook: failed, Resolved: resolved}, true
	case resolved == "" && !p.RetryDue:
		if op, ok := p.action(); ok {
			return op, true
		}
		return Op{Kind: Idle}, true
	case failed.Kind == LeaderElected && !p.isLeader(), p.secretHookObsolete(failed):
		return Op{Kind: DropHook, Resolved: resolved}, true
	}
	op := p.run(failed)
	op.Resolved = resolved
	return op, true
}

func (p planner) unfinishedUpgrade() (Op, bool) { return p.hookIf(p.Upgrading, UpgradeCharm) }

// configAfterUpgrade and firstStart come early among the rules, because charms rely on nothing running between
// upgrade-charm, config-changed and the first start.
func (p planner) configAfterUpgrade() (Op, bool) { return p.hookIf(p.ConfigOwed, ConfigChanged) }

func (p planner) firstStart() (Op, bool) { return p.hookIf(p.Config != "" && !p.Started, Start) }

func (p planner) install() (Op, bool) { return p.hookIf(!p.Installed, Install) }

func (p planner) startAfterReboot() (Op, bool) {
	return p.hookIf(p.Started && p.Boot != p.ThisBoot, Start)
}

func (p planner) isLeader() bool { return p.remote.Leader == p.remote.Name }

func (p planner) leadership() (Op, bool) {
	known := p.Leadership
	if p.isLeader() {
		return p.hookIf(!known.Leader, LeaderElected)
	}
	return p.hookIf(!known.Told || known.Leader || known.Settings != p.remote.LeaderSettings, LeaderSettingsChanged)
}

// action runs the next action, or else a command from juju-exec.
func (p planner) action() (Op, bool) {
	if len(p.remote.Actions) == 0 {
		return Op{Kind: RunCommand}, p.CommandWaiting
	}
	return Op{Kind: RunAction, Action: p.remote.Actions[0]}, true
}

func (p planner) newCharm() (Op, bool) { return Op{Kind: Deploy}, p.Charm != CharmOf(p.remote) }

func (p planner) configChanged() (Op, bool) {
	return p.hookIf(p.Config != configDigest(p.remote), ConfigChanged)
}

func (p planner) updateStatus() (Op, bool) { return p.hookIf(p.UpdateStatusDue, UpdateStatus) }

func (p planner) stop() (Op, bool) { return p.hookIf(p.Started && !p.Stopped, Stop) }

func (p planner) remove() (Op, bool) { return p.hookIf(!p.Removed, Remove) }

func (p planner) die() (Op, bool) { return Op{Kind: Die}, len(p.remote.Subordinates) == 0 }
