package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// findSecret returns any secret by its URI, or an operator's secret by its name or ID.
func (v View) findSecret(ref string) (secretDoc, error) {
	for _, s := range v.secretsOwnedBy(userOwner) {
		if s.Label == ref {
			return s, nil
		}
	}
	id, err := secret.ParseURI(ref, v.Model().UUID)
	if err != nil && secret.IsURI(ref) {
		return secretDoc{}, invalid("%v", err)
	}
	if secrets.Value(v, id).Owner == remoteOwner {
		return secretDoc{}, fmt.Errorf("secret %q %w: it belongs to another model", id, rpc.NotFound)
	}
	return find(v, secrets, "secret", cmp.Or(id, ref))
}

// editUserSecret changes one of the operator's secrets.
func (t *Txn) editUserSecret(ref string, edit func(*secretDoc) error) error {
	s, err := t.findSecret(ref)
	if err != nil {
		return err
	}
	if s.Owner != userOwner {
		return invalid("secret %q belongs to %s, and only its charm can change it", s.ID, s.Owner)
	}
	if err := edit(&s); err != nil {
		return err
	}
	t.putSecret(s)
	return t.checkLabels(userOwner)
}

// AddSecret adds an operator's secret, and returns its URI.
func (t *Txn) AddSecret(arg params.SecretArg) (string, error) {
	s := secretDoc{ID: secret.NewID(), Owner: userOwner, Created: t.now}
	if err := t.reviseUserSecret(&s, arg); err != nil {
		return "", err
	}
	t.putSecret(s)
	return secret.URI(s.ID), t.checkLabels(userOwner)
}

// UpdateSecret changes an operator's secret. Empty fields of arg are left unchanged.
func (t *Txn) UpdateSecret(arg params.UpdateSecretArg) error {
	return t.editUserSecret(cmp.Or(arg.URI, arg.ExistingLabel), func(s *secretDoc) error {
		s.AutoPrune = *cmp.Or(arg.AutoPrune, &s.AutoPrune)
		return t.reviseUserSecret(s, arg.SecretArg)
	})
}

func (t *Txn) reviseUserSecret(s *secretDoc, arg params.SecretArg) error {
	info := api.SecretInfo{Label: cmp.Or(arg.Label, s.Label), Description: cmp.Or(arg.Description, s.Description)}
	if info.Label == "" || secret.IsURI(info.Label) {
		return invalid(`a secret needs a name, which does not start with "secret:"`)
	}
	return t.revise(s, info, arg.Content.Data)
}

// RemoveSecret removes an operator's secret, or only some of its revisions.
func (t *Txn) RemoveSecret(arg params.RemoveSecretArg) error {
	return t.editUserSecret(cmp.Or(arg.URI, arg.Label), func(s *secretDoc) error {
		for _, number := range arg.Revisions {
			if s.revision(number) == nil {
				return fmt.Errorf("revision %d of secret %q %w", number, s.Label, rpc.NotFound)
			}
		}
		s.removeRevisions(arg.Revisions)
		if len(arg.Revisions) == 0 {
			s.Revisions = nil
		}
		return nil
	})
}

// SetSecretAccess grants or revokes applications' access to an operator's secret.
func (t *Txn) SetSecretAccess(arg params.SecretAccessArg, allowed bool) error {
	return t.editUserSecret(cmp.Or(arg.URI, arg.Label), func(s *secretDoc) error {
		for _, app := range arg.Applications {
			if _, err := t.application(app); err != nil && allowed {
				return err
			}
			grant := api.SecretGrant{Relation: noRelation, To: app}
			s.Grants = without(s.Grants, grant)
			if allowed {
				s.Grants = append(s.Grants, grant)
			}
		}
		return nil
	})
}

// ListSecrets returns the secrets that match a filter. It includes their content if args.Reveal is set.
func (m *Model) ListSecrets(args params.ListSecretsArgs) ([]params.Secret, error) {
	return Read(m, func(v View) ([]params.Secret, error) {
		filter, listed := args.Filter, []params.Secret{}
		candidates := slices.Collect(values(secrets.All(v)))
		if ref := cmp.Or(filter.URI, filter.Label); ref != "" {
			s, err := v.findSecret(ref)
			if err != nil {
				return nil, err
			}
			candidates = []secretDoc{s}
		}
		for _, s := range candidates {
			if s.Owner == remoteOwner {
				continue
			}
			shown := v.shownSecret(s)
			if filter.OwnerTag != "" && filter.OwnerTag != shown.OwnerTag {
				continue
			}
			if args.Reveal {
				content, err := v.openSecret(m.controller.vault, s.ID, cmp.Or(filter.Revision, shown.LatestRevision))
				shown.Value = &params.SecretValue{Data: content, Outcome: params.OutcomeOf(err)}
			}
			listed = append(listed, shown)
		}
		return listed, nil
	})
}

func (v View) shownSecret(s secretDoc) params.Secret {
	shown := params.Secret{
		URI: secret.URI(s.ID), Version: 1, OwnerTag: v.tagOf(s.Owner), Label: s.Label, Description: s.Description,
		Rotation: s.Rotation, Rotates: s.Rotates, LatestRevision: s.latest().Number, Expires: s.latest().Expires,
		Created: s.Created, Updated: s.Updated,
	}
	for _, r := range s.Revisions {
		shown.Revisions = append(shown.Revisions, params.SecretRevision{
			Revision: r.Number, Backend: "internal", Created: r.Created, Updated: r.Created, Expires: r.Expires,
		})
	}
	for _, g := range s.Grants {
		scope := v.tagOf(userOwner)
		if r, found := relations.Get(v, strconv.Itoa(g.Relation)); found {
			scope = names.NewRelationTag(r.key()).String()
		}
		shown.Access = append(shown.Access, params.SecretAccess{Target: v.tagOf(g.To), Scope: scope, Role: "view"})
	}
	return shown
}

func (v View) tagOf(party string) string {
	switch {
	case party == userOwner:
		return names.NewModelTag(v.Model().UUID).String()
	case isUnit(party):
		return names.NewUnitTag(party).String()
	}
	return names.NewApplicationTag(party).String()
}
