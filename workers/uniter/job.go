package uniter

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/workers/internal/outage"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// stopGrace is how long a hook may keep running once its agent is told to stop. It is shorter than the engine's stop
// timeout, so the connection is still open for the commit.
const stopGrace = 20 * time.Second

// withGrace returns a context for a hook or action. Losing the controller does not end it, and stopping the agent ends
// it after stopGrace. A unit that has been removed by force has nothing to commit, and gets no grace.
func (u *uniter) withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	return outage.Context(ctx, outage.Grace{Period: stopGrace, Unwanted: u.isRemoved})
}

// runJob runs the charm's code. If the agent dies meanwhile, the next uniter commits ifKilled.
func (u *uniter) runJob(
	ctx context.Context, job hook.Job, toolCtx *tools.Context, ifKilled api.Commit,
) (hook.Result, error) {
	ctx, kill := context.WithCancel(ctx)
	defer u.tools.link.Close()
	var wg sync.WaitGroup
	defer wg.Wait()
	defer kill()
	wg.Go(func() {
		select {
		case <-toolCtx.RebootNow():
			kill()
		case <-ctx.Done():
		}
	})

	job.Env, job.Tools = toolCtx.Env(), toolCtx
	job.Started = func(id process.ID) error { return u.writeJournal(&id, ifKilled) }
	return u.runner.Run(ctx, job)
}

// newToolContext returns the context for a step's hook tools.
func (u *uniter) newToolContext(op plan.Op, remote api.Unit) *tools.Context {
	saved := u.Agent.Config()
	u.tools = toolAPI{link: outage.NewLink(u.Agent, u.API.Conn), hookStatus: u.hookStatus}
	cfg := tools.Config{
		API: u.tools, Unit: remote, APIAddresses: saved.Reachable(saved.APIAddresses), Logging: u.Logging,
		Secret: op.Hook.Secret, Storage: u.storage(op.Hook, remote), ResourceDir: u.path("resources"),
		Extensions: extend.SetOf(u.Extensions),
		IsLeader: func(ctx context.Context) (bool, error) {
			if remote.Leader != remote.Name { // the tracker may still count on a lease that the unit has since resigned
				return false, nil
			}
			return u.claimLeader(ctx)
		},
	}
	if op.Kind == plan.RunAction {
		cfg.Action = &op.Action
	}

	// During relation-joined the remote unit is already a member. During relation-departed it no longer is.
	h, relations := op.Hook, u.state.Relations
	if h.Endpoint != "" {
		cfg.Relation = &tools.RelationHook{ID: h.Relation, RemoteUnit: h.RemoteUnit, DepartingUnit: h.DepartingUnit}
		if op.Kind == plan.RunHook && h.Kind != plan.RelationBroken {
			relations = u.state.AfterHook(h).Relations
		}
	}
	for _, id := range slices.Sorted(maps.Keys(relations)) {
		r := relations[id]
		cfg.Relations = append(cfg.Relations, tools.Relation{
			ID: id, Endpoint: r.Endpoint, Application: r.Application, Peer: r.Peer, Members: r.MemberNames(),
			Broken: h.Kind == plan.RelationBroken && h.Relation == id,
		})
	}
	return tools.NewContext(cfg)
}

// claimLeader answers is-leader. The tracker fails once it has lost its connection, and this uniter cannot be given the
// next tracker while a hook is running. So claimLeader then makes the same claim itself.
func (u *uniter) claimLeader(ctx context.Context) (bool, error) {
	if leader, err := u.Leadership.ClaimLeader(ctx); err == nil {
		return leader, nil
	}
	return u.tools.ClaimLeadership(ctx, 2*cmp.Or(u.LeadershipGuarantee, defaultGuarantee))
}
