package state

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	maxLease = 5 * time.Minute

	// clockTolerance is how far the clocks of a controller's nodes may differ before a lease is taken to be misdated.
	clockTolerance = 5 * time.Second
)

var (
	leaders        = store.NewKind[leaderDoc]("leader")                  // by application
	leaderSettings = store.NewKind[leaderSettingsDoc]("leader-settings") // by application
)

// leaderDoc is an application's leadership lease. Expiry only allows another unit to claim the lease. Until one
// does, the holder is still the leader and may write the leader's data.
type leaderDoc struct {
	Unit   string    `json:"unit"`
	Expiry time.Time `json:"expiry"`

	// Length is how much of the lease was left when Expiry was written. Zero means at most maxLease.
	Length time.Duration `json:"length,omitempty"`
}

func newLease(unit string, now time.Time, length time.Duration) leaderDoc {
	return leaderDoc{Unit: unit, Expiry: now.Add(length), Length: length}
}

// redated returns the lease as if it had been granted now, and true, if its expiry is too far off to be right. Such a
// lease was written by a clock that was ahead. It cannot simply be ended, because its holder may have just renewed it.
func (l leaderDoc) redated(now time.Time) (leaderDoc, bool) {
	if length := cmp.Or(l.Length, maxLease); l.Expiry.Sub(now) > length+clockTolerance {
		return newLease(l.Unit, now, length), true
	}
	return l, false
}

type leaderSettingsDoc struct {
	Settings api.Settings `json:"settings,omitempty"`
	Revision api.Revision `json:"revision"`
}

func (v View) mustLead(self string) error {
	if leaders.Shared(v, applicationOf(self)).Unit != self {
		return fmt.Errorf("this unit is %w", rpc.NotLeader)
	}
	return nil
}

// ClaimLeadership takes or renews the lease of a unit's application, and reports whether it did.
func (t *Txn) ClaimLeadership(self string, duration time.Duration) (bool, error) {
	if duration <= 0 || duration > maxLease {
		return false, invalid("a lease cannot last %v: the limit is %v", duration, maxLease)
	}
	app := applicationOf(self)
	held, misdated := leaders.Value(t, app).redated(t.now)
	if misdated {
		leaders.Put(t, app, held)
	}
	from, eligible := t.claimableFrom(self)
	if !eligible || t.now.Before(from) {
		return false, nil
	}
	if held.Unit != self {
		t.announceLeader(app)
	} else if held.Expiry.After(t.now.Add(duration)) {
		return true, nil // never shorten a lease that has been granted
	}
	leaders.Put(t, app, newLease(self, t.now, duration))
	return true, nil
}

// claimableFrom returns the time from which a unit's claim would succeed, and false if the unit can never lead.
func (v View) claimableFrom(self string) (from time.Time, eligible bool) {
	held := leaders.Shared(v, applicationOf(self))
	if held.Unit == self {
		return time.Time{}, true
	}
	return held.Expiry, units.Shared(v, self).Life == api.Alive
}

// PollVacancy returns an [rpc.Later] until a claim by the unit could succeed, or would correct a misdated lease.
func (m *Model) PollVacancy(ctx context.Context, self string) error {
	return m.Poll(ctx, func(v View) (bool, error) {
		from, eligible := v.claimableFrom(self)
		_, misdated := leaders.Shared(v, applicationOf(self)).redated(time.Now())
		if !misdated && time.Now().Before(from) {
			v.WakeAt(from)
			return false, nil
		}
		return eligible, nil
	})
}

// resignLeadership gives up a unit's lease, if the unit holds it.
func (t *Txn) resignLeadership(self string) {
	if app := applicationOf(self); t.mustLead(self) == nil {
		leaders.Delete(t, app)
		t.stamp(applicationScope(app))
	}
}

// announceLeader tells an application's units that the leader or its settings have changed.
func (t *Txn) announceLeader(app string) {
	leaderSettings.Edit(t, app, func(doc *leaderSettingsDoc) { doc.Revision = api.Revision(t.Revision()) })
	t.stamp(applicationScope(app))
}

// LeaderSettings returns the leader settings of a unit's application.
func (v View) LeaderSettings(self string) (api.Settings, error) {
	return leaderSettings.Value(v, applicationOf(self)).Settings, v.exists(self)
}

// EditLeaderSettings changes the settings of the application that a unit leads.
func (t *Txn) EditLeaderSettings(self string, edit api.Edit) error {
	if err := t.mustLead(self); err != nil {
		return err
	}
	app := applicationOf(self)
	old := leaderSettings.Value(t, app).Settings
	settings := edit.Apply(old)
	if maps.Equal(settings, old) {
		return nil
	}
	leaderSettings.Put(t, app, leaderSettingsDoc{Settings: settings})
	t.announceLeader(app)
	return checkSize("the leader's settings", settings)
}
