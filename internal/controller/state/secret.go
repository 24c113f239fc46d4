package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/controller/vault"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// This file has the code for all secrets. secret_unit.go has the secrets of charms, secret_events.go has their
// hooks, secret_user.go has the operator's secrets, and secret_link.go shares secrets between models.

var (
	secrets       = store.NewKind[secretDoc]("secret")      // by ID
	sealedSecrets = store.NewKind[[]byte]("secret-content") // by ID/REVISION
	secretIndex   = store.NewKind[struct{}]("secret-index") // by PARTY#/ID; see parties
)

const (
	// userOwner owns the operator's secrets. No application can have its name.
	userOwner = "<model>"

	// remoteOwner owns the copies of other models' secrets.
	remoteOwner = "<remote>"

	// noRelation is the relation of a grant by the operator.
	noRelation = -1

	maxSecretRevisions = 1000
)

type secretDoc struct {
	ID    string `json:"id"`
	Owner string `json:"owner"` // a unit, an application, userOwner or remoteOwner
	api.SecretInfo
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
	Rotates   time.Time `json:"rotates,omitzero"`
	AutoPrune bool      `json:"auto-prune,omitempty"`

	Revisions  []secretRevision        `json:"revisions"`   // in order; never empty in the store
	LastNumber int                     `json:"last-number"` // so that no number is reused
	Grants     []api.SecretGrant       `json:"grants,omitempty"`
	Readers    map[string]secretReader `json:"readers,omitempty"` // by unit

	// RemoteTracked has, by relation, the revisions that units of other models track.
	RemoteTracked map[int][]int `json:"remote-tracked,omitempty"`

	// Model and Via are set for a copy: the UUID of the secret's own model, and the relations that bring it here.
	Model string `json:"model,omitempty"`
	Via   []int  `json:"via,omitempty"`
}

type secretRevision struct {
	Number  int       `json:"number"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`

	Reminder time.Time `json:"reminder,omitzero"`  // when secret-expired is next due
	Reported bool      `json:"reported,omitempty"` // secret-remove has run
}

// secretReader is a unit that has read a secret. The record outlasts a revoke, in case the secret is granted again.
type secretReader struct {
	Label    string `json:"label,omitempty"`
	Revision int    `json:"revision"` // the revision that the unit tracks
	Told     int    `json:"told"`     // the latest revision that the unit knows of
}

func (s secretDoc) latest() *secretRevision { return &s.Revisions[len(s.Revisions)-1] }

// revision returns the revision with the given number, or nil.
func (s secretDoc) revision(number int) *secretRevision {
	if i := slices.IndexFunc(s.Revisions, func(r secretRevision) bool { return r.Number == number }); i >= 0 {
		return &s.Revisions[i]
	}
	return nil
}

// unused reports whether a revision has been superseded, and no unit tracks it.
func (s secretDoc) unused(number int) bool {
	for _, reader := range s.Readers {
		if reader.Revision == number {
			return false
		}
	}
	for _, tracked := range s.RemoteTracked {
		if slices.Contains(tracked, number) {
			return false
		}
	}
	return number != s.latest().Number
}

func (s *secretDoc) removeRevisions(numbers []int) {
	s.Revisions = slices.DeleteFunc(s.Revisions, func(r secretRevision) bool {
		return slices.Contains(numbers, r.Number)
	})
}

// covers reports whether name is the unit or the unit's application.
func covers(name, unit string) bool { return name == unit || name == applicationOf(unit) }

func (s secretDoc) readableBy(unit string) bool {
	return covers(s.Owner, unit) ||
		slices.ContainsFunc(s.Grants, func(g api.SecretGrant) bool { return covers(g.To, unit) })
}

// parties returns the units, applications and relations (by ID) that the secret refers to.
func (s secretDoc) parties() map[string]bool {
	parties := map[string]bool{}
	if len(s.Revisions) == 0 {
		return parties
	}
	parties[s.Owner] = true
	for unit := range s.Readers {
		parties[unit] = true
	}
	for _, g := range s.Grants {
		parties[g.To], parties[strconv.Itoa(g.Relation)] = true, true
	}
	for _, id := range slices.AppendSeq(slices.Clone(s.Via), maps.Keys(s.RemoteTracked)) {
		parties[strconv.Itoa(id)] = true
	}
	return parties
}

// secretsOf returns the secrets that refer to a unit, application or relation.
func (v View) secretsOf(party string) (found []secretDoc) {
	for id := range secretIndex.Under(v, party+"#") {
		found = append(found, secrets.Value(v, id))
	}
	return found
}

func (v View) secretsOwnedBy(owner string) []secretDoc {
	return slices.DeleteFunc(v.secretsOf(owner), func(s secretDoc) bool { return s.Owner != owner })
}

// hasEntity reports whether a unit or an application exists.
func (v View) hasEntity(name string) (found bool) {
	if isUnit(name) {
		_, found = units.Get(v, name)
	} else {
		_, found = applications.Get(v, name)
	}
	return found
}

// releaseSecrets has the secrets that refer to a removed unit, application or relation updated or removed. That is
// done once, at the end of the change, because the change may remove thousands of one secret's readers.
func (t *Txn) releaseSecrets(party string) {
	for id := range secretIndex.Under(t, party+"#") {
		t.staleSecrets[id] = true
	}
}

func (t *Txn) updateStaleSecrets() {
	for id := range t.staleSecrets {
		if s, found := secrets.Get(t, id); found {
			t.putSecret(s)
		}
	}
}

// putSecret is the only function that writes a secret. It drops grants and readers that are no longer valid,
// removes a secret that has no revisions left, and stamps the units whose pending hooks have changed,
// and the links that carry the change.
func (t *Txn) putSecret(s secretDoc) {
	old := secrets.Value(t, s.ID)
	t.dropInvalid(&s)
	if len(s.Revisions) == 0 {
		secrets.Delete(t, s.ID)
	} else {
		secrets.Put(t, s.ID, s)
	}
	// Include LastNumber, because this change may have both added and removed that revision.
	for _, r := range slices.Concat(old.Revisions, []secretRevision{{Number: s.LastNumber}}) {
		if s.revision(r.Number) == nil {
			sealedSecrets.Delete(t, contentID(s.ID, r.Number))
		}
	}

	parties, concerned := s.parties(), old.parties()
	if len(parties) < len(concerned) || len(s.Revisions) < len(old.Revisions) {
		t.MarkRemoval()
	}
	maps.Copy(concerned, parties)
	for party := range concerned {
		if key := party + "#/" + s.ID; parties[party] {
			secretIndex.Put(t, key, struct{}{})
		} else {
			secretIndex.Delete(t, key)
		}
		t.stampSharing(party, old, s)
		switch {
		case slices.Equal(old.events(party), s.events(party)) || !t.hasEntity(party):
		case isUnit(party):
			t.stamp(agentScope(party))
		default:
			t.stamp(applicationScope(party))
		}
	}
}

func (v View) dropInvalid(s *secretDoc) {
	ended := func(relation int) bool { return !relations.Has(v, strconv.Itoa(relation)) }
	s.Via = slices.DeleteFunc(s.Via, ended)
	if s.Owner != userOwner && len(s.Via) == 0 && !v.hasEntity(s.Owner) {
		s.Revisions = nil
	}
	s.Grants = slices.DeleteFunc(s.Grants, func(g api.SecretGrant) bool {
		r, related := relations.Get(v, strconv.Itoa(g.Relation))
		if related && r.isRemote(g.To) {
			return false
		}
		return !v.hasEntity(g.To) || (!related && g.Relation != noRelation)
	})
	maps.DeleteFunc(s.Readers, func(unit string, _ secretReader) bool { return !v.hasEntity(unit) })
	maps.DeleteFunc(s.RemoteTracked, func(relation int, _ []int) bool { return ended(relation) })
	if s.AutoPrune {
		s.Revisions = slices.DeleteFunc(slices.Clone(s.Revisions), func(r secretRevision) bool {
			return s.unused(r.Number)
		})
	}
}

// revise changes a secret's metadata, and its content if any is given. Only a new policy moves the next rotation.
func (t *Txn) revise(s *secretDoc, info api.SecretInfo, content api.SecretContent) error {
	if err := secret.CheckInfo(info); err != nil {
		return invalid("%v", err)
	}
	before := *s
	if err := t.addRevision(s, content); err != nil {
		return invalid("cannot store the secret: %v", err)
	}
	renewed := s.LastNumber != before.LastNumber
	if info.Rotation != before.Rotation {
		s.Rotates, _ = secret.NextRotation(info.Rotation, t.now) // CheckInfo has checked the policy
	}
	if renewed || info != before.SecretInfo {
		s.SecretInfo, s.Updated = info, t.now
	}
	return nil
}

func (t *Txn) addRevision(s *secretDoc, content api.SecretContent) error {
	switch {
	case len(content) == 0 && len(s.Revisions) == 0:
		return errors.New("a new secret needs content")
	case len(content) == 0:
		return nil
	case len(s.Revisions) > 0:
		current, err := t.openSecret(t.controller.vault, s.ID, s.latest().Number)
		if err != nil || maps.EqualFunc(current, content, bytes.Equal) {
			return err
		}
	}
	if len(s.Revisions) >= maxSecretRevisions {
		return fmt.Errorf("it has %d revisions; remove those that are no longer needed", len(s.Revisions))
	}
	if err := secret.CheckContent(content); err != nil {
		return err
	}
	plain, err := json.Marshal(content)
	if err != nil {
		return err
	}
	t.MarkAddition()
	s.LastNumber++
	sealed, err := t.controller.vault.Seal(contentID(s.ID, s.LastNumber), plain)
	sealedSecrets.Put(t, contentID(s.ID, s.LastNumber), sealed)
	s.Revisions = append(s.Revisions, secretRevision{Number: s.LastNumber, Created: t.now})
	return err
}

func contentID(id string, revision int) string { return id + "/" + strconv.Itoa(revision) }

func (v View) openSecret(keys *vault.Vault, id string, revision int) (content api.SecretContent, err error) {
	sealed, err := find(v, sealedSecrets, "secret revision", contentID(id, revision))
	if err != nil {
		return nil, err
	}
	plain, err := keys.Open(contentID(id, revision), sealed)
	if err == nil {
		err = json.Unmarshal(plain, &content)
	}
	return content, err
}

// checkLabels refuses two secrets of one owner with the same label.
func (v View) checkLabels(owner string) error {
	taken := map[string]bool{}
	for _, s := range v.secretsOwnedBy(owner) {
		if s.Label != "" && taken[s.Label] {
			return errLabelTaken(s.Label)
		}
		taken[s.Label] = true
	}
	return nil
}

func errLabelTaken(label string) error { return invalid("a secret called %q already exists", label) }

// hasSecrets reports whether any model has a secret.
func (c *Controller) hasSecrets() (found bool, err error) {
	err = c.records.View(func(r *store.Reader) error {
		for uuid := range modelIndex.All(r) {
			found, err = Read(c.model(uuid), func(v View) (bool, error) { return !isEmpty(secrets.All(v)), nil })
			if found || err != nil {
				break
			}
		}
		return err
	})
	return found, err
}
