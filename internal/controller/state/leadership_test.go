package state_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
)

var withPeers = controllertest.Files{"metadata.yaml": "name: app\npeers: {ring: ring}"}

// peers returns the connections of units that have entered their peer relation.
func peers(t *testing.T, c *controllertest.Controller, count int) (units []api.UnitClient) {
	for _, name := range c.Deploy("app", count, withPeers) {
		unit := c.Dial(name).Unit()
		wantError(t, unit.Commit(t.Context(), api.Commit{Progress: api.Progress{Sequence: 1}, Enter: []int{0}}), nil)
		units = append(units, unit)
	}
	return units
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func wantClaim(t *testing.T, unit api.UnitClient, duration time.Duration, want bool) {
	t.Helper()
	if got, err := unit.ClaimLeadership(t.Context(), duration); err != nil || got != want {
		t.Fatalf("the claim gave %v, %v; want %v", got, err, want)
	}
}

func TestOnlyOneOfManyClaimsWins(t *testing.T) {
	t.Parallel()
	var winners atomic.Int32
	var wg sync.WaitGroup
	for _, unit := range peers(t, controllertest.New(t), 8) {
		wg.Go(func() {
			if won, err := unit.ClaimLeadership(t.Context(), time.Minute); err != nil {
				t.Error(err)
			} else if won {
				winners.Add(1)
			}
		})
	}
	wg.Wait()
	if winners.Load() != 1 {
		t.Fatalf("%d units lead", winners.Load())
	}
}

func TestSilentLeaderIsDeposedWhenItsLeaseExpires(t *testing.T) {
	t.Parallel()
	ctx, units := t.Context(), peers(t, controllertest.New(t), 2)
	const lease = 300 * time.Millisecond
	claimed := time.Now()
	wantClaim(t, units[0], lease, true)
	wantError(t, units[1].AwaitVacancy(ctx), nil)
	if waited := time.Since(claimed); waited < lease {
		t.Fatalf("the lease was free after %v", waited)
	}
	wantClaim(t, units[1], time.Minute, true)
	wantClaim(t, units[0], time.Minute, false)

	wantError(t, units[0].EditLeaderSettings(ctx, api.Edit{"boss": "me"}), api.ErrNotLeader)
	wantError(t, units[0].SetApplicationStatus(ctx, api.Status{Code: api.StatusActive}), api.ErrNotLeader)
	commit := api.Commit{Progress: api.Progress{Sequence: 2}, Changes: api.Changes{Relations: []api.RelationEdit{
		{Bag: api.Bag{Owner: "app/0"}, Edit: api.Edit{"mine": "yes"}},
		{Bag: api.Bag{Owner: "app"}, Edit: api.Edit{"boss": "me"}},
	}}}
	wantError(t, units[0].Commit(ctx, commit), api.ErrNotLeader)

	// Nothing of the refused commit is there.
	bag, _ := units[1].RelationData(ctx, api.Bag{Owner: "app/0"})
	if progress, _ := units[0].Progress(ctx); progress.Sequence != 1 || bag["mine"] != "" || len(bag) == 0 {
		t.Fatalf("the progress is %+v and the bag %v", progress, bag)
	}
}

func TestLeaseFromAClockThatWasAheadEndsOnTime(t *testing.T) {
	t.Parallel()
	const lease = 300 * time.Millisecond
	for name, renews := range map[string]bool{"the leader is silent": false, "the leader renews once": true} {
		t.Run(name, func(t *testing.T) {
			c := controllertest.New(t)
			units := peers(t, c, 2)
			c.Change(func(t *state.Txn) error {
				t.MoveClock(365 * 24 * time.Hour)
				_, err := t.ClaimLeadership("app/0", lease)
				return err
			})
			corrected := time.Now()
			if renews {
				wantClaim(t, units[0], lease, true)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			for won := false; !won; {
				err := units[1].AwaitVacancy(ctx)
				wantError(t, err, nil)
				won, err = units[1].ClaimLeadership(ctx, time.Minute)
				wantError(t, err, nil)
			}
			if waited := time.Since(corrected); waited < lease {
				t.Errorf("the leader was deposed after %v, while it might still count on its lease", waited)
			}
		})
	}
}

func TestRemovedLeaderHandsOverAtOnce(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	units := peers(t, c, 2)
	wantClaim(t, units[0], 5*time.Minute, true)
	c.Change(func(t *state.Txn) error { return t.DestroyUnit("app/0", false) })
	wantError(t, units[0].Commit(t.Context(), api.Commit{Progress: api.Progress{Sequence: 2}, Resign: true}), nil)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	wantError(t, units[1].AwaitVacancy(ctx), nil)
	wantClaim(t, units[0], time.Minute, false)
	wantClaim(t, units[1], time.Minute, true)
}

func TestResentCommitDoesNothing(t *testing.T) {
	t.Parallel()
	ctx, unit := t.Context(), peers(t, controllertest.New(t), 1)[0]
	commit := func(sequence int64, value string) error {
		return unit.Commit(ctx, api.Commit{
			Progress: api.Progress{Sequence: sequence}, Changes: api.Changes{CharmState: &api.Settings{"key": value}},
		})
	}
	wantError(t, commit(2, "first"), nil)
	wantError(t, commit(2, "again"), nil)
	if commit(4, "early") == nil || commit(1, "late") == nil {
		t.Error("a commit out of sequence was taken")
	}
	if stored, err := unit.CharmState(ctx); err != nil || stored["key"] != "first" {
		t.Fatalf("the state is %v, %v", stored, err)
	}
}
