package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// Secrets returns the secrets that a unit owns, followed by the secrets that its application owns.
func (v View) Secrets(self string) (owned []api.Secret, err error) {
	for _, s := range append(v.secretsOwnedBy(self), v.secretsOwnedBy(applicationOf(self))...) {
		shown := api.Secret{
			ID: s.ID, Owner: s.Owner, SecretInfo: s.SecretInfo, Expires: s.latest().Expires,
			Rotates: s.Rotates, Grants: s.Grants,
		}
		for _, r := range s.Revisions {
			shown.Revisions = append(shown.Revisions, r.Number)
		}
		owned = append(owned, shown)
	}
	return owned, v.exists(self)
}

// labelFor returns a unit's label for the secret. Only units that own the secret see the owner's label.
func (s secretDoc) labelFor(unit string) string {
	if covers(s.Owner, unit) {
		return cmp.Or(s.Readers[unit].Label, s.Label)
	}
	return s.Readers[unit].Label
}

func (v View) labelledSecret(self, label string) (secretDoc, bool) {
	for _, s := range append(v.secretsOf(self), v.secretsOwnedBy(applicationOf(self))...) {
		if label != "" && s.labelFor(self) == label {
			return s, true
		}
	}
	return secretDoc{}, false
}

// ReadSecret returns the content of the revision that a unit tracks, or of the latest if it tracks none yet.
func (t *Txn) ReadSecret(self string, query api.SecretQuery) (api.SecretContent, error) {
	labelled, labelInUse := t.labelledSecret(self, query.Label)
	s, found := secrets.Get(t, cmp.Or(query.ID, labelled.ID))
	switch {
	case !found:
		return nil, fmt.Errorf("secret %q %w", cmp.Or(query.ID, query.Label), rpc.NotFound)
	case !s.readableBy(self):
		return nil, errPermission
	case labelInUse && labelled.ID != s.ID && labelled.readableBy(self):
		return nil, errLabelTaken(query.Label)
	case labelInUse && labelled.ID != s.ID: // the label passes on from a secret that the unit can no longer read
		former := labelled.Readers[self]
		former.Label, labelInUse = "", false
		labelled.setReader(self, former)
		t.putSecret(labelled)
	}
	if err := secret.CheckInfo(api.SecretInfo{Label: query.Label}); err != nil {
		return nil, invalid("%v", err)
	}

	before, tracking := s.Readers[self]
	reader, latest := before, s.latest().Number
	if !tracking {
		reader.Revision, reader.Told = latest, latest
	}
	if query.Refresh {
		reader.Revision = latest
	}
	if !labelInUse {
		reader.Label = cmp.Or(query.Label, reader.Label)
	}
	if reader != before {
		s.setReader(self, reader)
		t.putSecret(s)
	}
	if query.Peek {
		return t.openSecret(t.controller.vault, s.ID, latest)
	}
	return t.openSecret(t.controller.vault, s.ID, reader.Revision)
}

func (s *secretDoc) setReader(unit string, reader secretReader) {
	if s.Readers == nil {
		s.Readers = map[string]secretReader{}
	}
	s.Readers[unit] = reader
}

// mustManage refuses a unit that may not change an owner's secrets.
func (v View) mustManage(self, owner string) error {
	switch owner {
	case self:
		return nil
	case applicationOf(self):
		return v.mustLead(self)
	}
	return invalid("permission denied")
}

func (t *Txn) changeSecrets(self string, changes []api.SecretChange) error {
	if len(changes) == 0 {
		return nil
	}
	for _, change := range changes {
		if err := t.changeSecret(self, change); err != nil {
			return fmt.Errorf("cannot change secret %q: %w", change.ID, err)
		}
	}
	// Check labels last, because a hook may move a label from one secret to another.
	return cmp.Or(t.checkLabels(self), t.checkLabels(applicationOf(self)))
}

func (t *Txn) changeSecret(self string, change api.SecretChange) error {
	s, found := secrets.Get(t, change.ID)
	switch id, _ := secret.ParseURI(change.ID, ""); {
	case id == "" || id != change.ID, found && change.Owner != "":
		return invalid("the ID is not valid, or is taken")
	case !found && change.Remove:
		return nil
	case !found && change.Owner == "":
		return invalid("it has been removed")
	case !found:
		s = secretDoc{ID: id, Owner: change.Owner, Created: t.now}
	}
	if err := t.mustManage(self, s.Owner); err != nil {
		return err
	}
	if change.Remove {
		s.Revisions = nil
		t.putSecret(s)
		return nil
	}

	if err := t.revise(&s, *cmp.Or(change.Info, &s.SecretInfo), change.Content); err != nil {
		return err
	}
	latest := s.latest()
	if !change.Expires.IsZero() {
		latest.Expires, latest.Reminder = change.Expires.UTC(), time.Time{}
	}
	if change.Track {
		s.setReader(self, secretReader{Label: s.Readers[self].Label, Revision: latest.Number, Told: latest.Number})
	}
	if change.Grants != nil {
		// The hook may have granted access over a relation that has just ended. Drop such a grant without an error.
		s.Grants = slices.DeleteFunc(slices.Clone(*change.Grants), func(g api.SecretGrant) bool {
			return !t.reaches(self, g)
		})
	}
	s.removeRevisions(change.RemoveRevisions)
	t.putSecret(s)
	return nil
}

// reaches reports whether a grant is to the other side of one of a unit's relations.
func (v View) reaches(self string, grant api.SecretGrant) bool {
	r, found := v.relationFor(self, grant.Relation)
	if !found {
		return false
	}
	_, other := r.sides(applicationOf(self))
	return applicationOf(grant.To) == other.Application
}
