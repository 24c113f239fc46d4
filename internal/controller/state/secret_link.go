package state

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// A secret that is granted over a cross-model relation travels with the relation's data, so a URI never arrives before
// its secret. The other model keeps an encrypted copy, which its units read like any secret, and sends back the
// revisions that they track.

// secretsAcross returns the secrets that a relation shares, without their content, and the revisions that its local
// units track of the secrets that it brings here.
func (v View) secretsAcross(r linked) (shared map[string]api.SharedSecret, tracked map[string][]int) {
	shared, tracked = map[string]api.SharedSecret{}, map[string][]int{}
	for _, s := range v.secretsOf(r.id()) {
		if shown, ok := s.sharedOver(r); ok {
			shared[s.ID] = shown
		}
		if revisions := s.trackedOver(r); revisions != nil {
			tracked[s.ID] = revisions
		}
	}
	return shared, tracked
}

// sharedOver returns a secret as the other model of a relation may see it, and whether that model may know of it.
func (s secretDoc) sharedOver(r linked) (shown api.SharedSecret, known bool) {
	if len(s.Revisions) == 0 || s.Owner == remoteOwner {
		return shown, false
	}
	for _, g := range s.Grants {
		if g.Relation != r.ID {
			continue
		}
		_, unit, toUnit := strings.Cut(g.To, "/")
		if number, err := strconv.Atoi(unit); err == nil {
			shown.ToUnits = append(shown.ToUnits, number)
		}
		shown.ToApplication, known = shown.ToApplication || !toUnit, true
	}
	if !known {
		return shown, s.RemoteTracked[r.ID] != nil
	}
	for _, revision := range s.Revisions {
		shown.Revisions = append(shown.Revisions, revision.Number)
	}
	shown.LastNumber = s.LastNumber
	return shown, true
}

// trackedOver returns the revisions of a copy that the local units of a relation track.
func (s secretDoc) trackedOver(r linked) (revisions []int) {
	if len(s.Revisions) == 0 || !slices.Contains(s.Via, r.ID) {
		return nil
	}
	for unit, reader := range s.Readers {
		if applicationOf(unit) == r.local.Application {
			revisions = append(revisions, reader.Revision)
		}
	}
	slices.Sort(revisions)
	return slices.Compact(revisions)
}

// stampSharing stamps a link, if party is one of its relations and a change to a secret alters what the link carries.
func (t *Txn) stampSharing(party string, before, after secretDoc) {
	r, remote := relations.Value(t, party).linked()
	if !remote {
		return
	}
	old, wasKnown := before.sharedOver(r)
	now, isKnown := after.sharedOver(r)
	if wasKnown != isKnown || !reflect.DeepEqual(old, now) ||
		!slices.Equal(before.trackedOver(r), after.trackedOver(r)) {
		t.stampLink(r.remote.Remote.Link)
	}
}

// FillSecrets adds the content of its secrets to a side that has been read from v.
func (m *Model) FillSecrets(v View, side api.Side) (err error) {
	for _, half := range side.Relations {
		for id, shared := range half.Secrets {
			if len(shared.Revisions) == 0 {
				continue
			}
			shared.Content, err = v.openSecret(m.controller.vault, id, slices.Max(shared.Revisions))
			if err != nil {
				return fmt.Errorf("cannot share secret %q: %w", id, err)
			}
			half.Secrets[id] = shared
		}
	}
	return nil
}

// copyRemoteSecrets updates the secrets of a relation to match what the other model has sent.
func (t *Txn) copyRemoteSecrets(r linked, half api.RelationSide) error {
	for _, s := range t.secretsOf(r.id()) {
		_, stays := half.Secrets[s.ID]
		switch tracked := half.Tracked[s.ID]; {
		case s.Owner == remoteOwner && !stays:
			s.Via = without(s.Via, r.ID)
			s.setGrantsOver(r, api.SharedSecret{})
		case s.Owner == remoteOwner, slices.Equal(tracked, s.RemoteTracked[r.ID]):
			continue
		case len(tracked) > maxSecretRevisions:
			return invalid("secret %q cannot have %d tracked revisions", s.ID, len(tracked))
		case len(tracked) == 0:
			delete(s.RemoteTracked, r.ID)
		case s.RemoteTracked == nil:
			s.RemoteTracked = map[int][]int{r.ID: tracked}
		default:
			s.RemoteTracked[r.ID] = tracked
		}
		t.putSecret(s)
	}
	for _, id := range slices.Sorted(maps.Keys(half.Secrets)) {
		if err := t.copyRemoteSecret(r, id, half.Secrets[id]); err != nil {
			return fmt.Errorf("cannot copy secret %q from another model: %w", id, err)
		}
	}
	return nil
}

func (t *Txn) copyRemoteSecret(r linked, id string, shared api.SharedSecret) error {
	s, found := secrets.Get(t, id)
	model := t.modelOf(r.remote)
	switch parsed, _ := secret.ParseURI(id, ""); {
	case id == "" || parsed != id, found && (s.Owner != remoteOwner || s.Model != model):
		return invalid("the ID is not valid, or is taken")
	case !found && len(shared.Revisions) == 0:
		return nil
	case !found:
		s = secretDoc{ID: id, Owner: remoteOwner, Model: model, Created: t.now, AutoPrune: true}
	}
	if !slices.Contains(s.Via, r.ID) {
		s.Via = append(s.Via, r.ID)
	}
	s.setGrantsOver(r, shared)
	// If two links bring the secret, one of them may be behind.
	if len(shared.Revisions) > 0 && shared.LastNumber >= s.LastNumber {
		if err := t.copyRevisions(&s, shared); err != nil {
			return err
		}
	}
	if !reflect.DeepEqual(s, secrets.Value(t, id)) {
		t.putSecret(s)
	}
	return nil
}

// setGrantsOver replaces a copy's grants over one relation. It keeps the grants in order of relation.
func (s *secretDoc) setGrantsOver(r linked, shared api.SharedSecret) {
	s.Grants = slices.DeleteFunc(s.Grants, func(g api.SecretGrant) bool { return g.Relation == r.ID })
	app := r.local.Application
	if shared.ToApplication {
		s.Grants = append(s.Grants, api.SecretGrant{Relation: r.ID, To: app})
	}
	for _, number := range shared.ToUnits {
		s.Grants = append(s.Grants, api.SecretGrant{Relation: r.ID, To: fmt.Sprintf("%s/%d", app, number)})
	}
	slices.SortStableFunc(s.Grants, func(a, b api.SecretGrant) int { return a.Relation - b.Relation })
}

// copyRevisions adds the latest revision to a copy, and drops the revisions that the owner has removed.
func (t *Txn) copyRevisions(s *secretDoc, shared api.SharedSecret) error {
	s.LastNumber = shared.LastNumber
	s.Revisions = slices.DeleteFunc(s.Revisions, func(r secretRevision) bool {
		return !slices.Contains(shared.Revisions, r.Number)
	})
	latest := slices.Max(shared.Revisions)
	if s.revision(latest) != nil {
		return nil
	}
	if err := secret.CheckContent(shared.Content); err != nil {
		return invalid("%v", err)
	}
	plain, err := json.Marshal(shared.Content)
	if err != nil {
		return err
	}
	sealed, err := t.controller.vault.Seal(contentID(s.ID, latest), plain)
	if err != nil {
		return err
	}
	sealedSecrets.Put(t, contentID(s.ID, latest), sealed)
	s.Revisions = append(s.Revisions, secretRevision{Number: latest, Created: t.now})
	return nil
}
