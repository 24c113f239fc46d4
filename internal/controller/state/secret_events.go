package state

import (
	"cmp"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// secretReminder is how soon secret-rotate or secret-expired runs again if the
// charm has not acted on it.
const secretReminder = 5 * time.Minute

// events returns the hooks that a unit, or an application's leader, must run for the secret.
func (s secretDoc) events(party string) (events []api.SecretEvent) {
	if len(s.Revisions) == 0 {
		return nil
	}
	latest := s.latest().Number
	if reader, reads := s.Readers[party]; reads && reader.Told != latest && s.readableBy(party) {
		events = append(events, api.SecretEvent{
			Kind: api.SecretChanged, ID: s.ID, Label: s.labelFor(party), Revision: latest, Model: s.Model,
		})
	}
	if party != s.Owner {
		return events
	}
	add := func(kind api.SecretEventKind, revision int, due time.Time) {
		events = append(events, api.SecretEvent{Kind: kind, ID: s.ID, Label: s.Label, Revision: revision, Due: due})
	}
	for _, r := range s.Revisions {
		if !r.Reported && s.unused(r.Number) {
			add(api.SecretRemove, r.Number, time.Time{})
		}
		if !r.Expires.IsZero() {
			add(api.SecretExpired, r.Number, cmp.Or(r.Reminder, r.Expires))
		}
	}
	if !s.Rotates.IsZero() {
		add(api.SecretRotate, latest, s.Rotates)
	}
	return events
}

// secretEvents returns the secret hooks that a unit must run, now or later.
func (v View) secretEvents(self string) (events []api.SecretEvent) {
	parties := []string{self}
	if v.mustLead(self) == nil {
		parties = append(parties, applicationOf(self))
	}
	for _, party := range parties {
		for _, s := range v.secretsOf(party) {
			events = append(events, s.events(party)...)
		}
	}
	return events
}

// endSecretEvent records that a unit has run a secret hook. Call it after applying that hook's changes.
func (t *Txn) endSecretEvent(self string, e api.SecretEvent) {
	s, found := secrets.Get(t, e.ID)
	if !found {
		return
	}
	reader, reads := s.Readers[self]
	switch revision := s.revision(e.Revision); {
	case e.Kind == api.SecretChanged && reads && reader.Told != s.latest().Number:
		reader.Told = e.Revision
		s.Readers[self] = reader
	case t.mustManage(self, s.Owner) != nil:
	case e.Kind == api.SecretRotate && e.Due.Equal(s.Rotates) && s.latest().Number > e.Revision:
		s.Rotates, _ = secret.NextRotation(s.Rotation, t.now) // the policy was checked when it was set
	case revision == nil:
	case e.Kind == api.SecretRemove:
		revision.Reported = true
	case e.Kind == api.SecretExpired && e.Due.Equal(cmp.Or(revision.Reminder, revision.Expires)):
		revision.Reminder = t.remindAfter(e)
	case e.Kind == api.SecretRotate && e.Due.Equal(s.Rotates):
		s.Rotates = t.remindAfter(e)
	}
	t.putSecret(s)
}

// remindAfter returns when to repeat a hook. That is always after e.Due, even if the unit's clock is ahead of
// the controller's.
func (t *Txn) remindAfter(e api.SecretEvent) time.Time {
	return e.Due.Add(max(t.now.Sub(e.Due), 0) + secretReminder)
}
