package tools

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// secrets are the unit's secrets and then its application's, with the hook's changes applied.
type secrets []*ownedSecret

// ownedSecret is a secret with the hook's changes applied, and the record of those changes.
type ownedSecret struct {
	api.Secret
	change api.SecretChange
}

func (s *ownedSecret) isNew() bool { return s.change.Owner != "" }

// removed reports whether nothing would be left of the secret if the hook ended now.
func (s *ownedSecret) removed() bool {
	kept := func(revision int) bool { return !slices.Contains(s.change.RemoveRevisions, revision) }
	return s.change.Remove || (s.change.Content == nil && !slices.ContainsFunc(s.Revisions, kept))
}

func (s *ownedSecret) setInfo(info api.SecretInfo) {
	if info != s.SecretInfo {
		s.SecretInfo, s.change.Info = info, &info
	}
}

func (s *ownedSecret) setGrants(grants []api.SecretGrant) {
	if !slices.Equal(grants, s.Grants) {
		grants = append([]api.SecretGrant{}, grants...) // nil would read as no change
		s.Grants, s.change.Grants = grants, &grants
	}
}

// errNoSecret uses the words "not found". In any error of a secret tool, the ops library takes those words to mean that
// there is no such secret.
func errNoSecret(name string) error { return fmt.Errorf("secret %q not found", name) }

func (c *Context) ownedSecrets(ctx context.Context) (*secrets, error) {
	if c.secrets == nil {
		stored, err := c.cfg.API.Secrets(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot read the unit's secrets: %w", err)
		}
		c.secrets = &secrets{}
		for _, s := range stored {
			*c.secrets = append(*c.secrets, &ownedSecret{Secret: s, change: api.SecretChange{ID: s.ID}})
		}
	}
	return c.secrets, nil
}

// find returns the secret with an ID or, if id is empty, with a label. It returns nil if there is none. It returns a
// secret that the hook has removed only if no other secret matches.
func (all secrets) find(id, label string) (found *ownedSecret) {
	for _, s := range all {
		if (s.ID == id || (id == "" && s.Label == label)) && (found == nil || found.removed()) {
			found = s
		}
	}
	return found
}

func (all secrets) checkLabel(id, label string) error {
	if other := all.find("", label); label != "" && other != nil && other.ID != id && !other.removed() {
		return fmt.Errorf("a secret called %q already exists", label)
	}
	return nil
}

// canManage reports whether the unit may change a secret. Only the leader may change an application's secrets.
func (c *Context) canManage(ctx context.Context, s *ownedSecret) (bool, error) {
	if s.Owner == c.cfg.Unit.Name {
		return true, nil
	}
	return c.cfg.IsLeader(ctx)
}

// secretToChange returns the secret with a URI, if the unit may change it.
func (c *Context) secretToChange(ctx context.Context, uri string) (*ownedSecret, error) {
	s, err := c.managedSecret(ctx, uri)
	if err == nil && s.change.Remove {
		return nil, errNotOwned(s.ID)
	}
	return s, err
}

func errNotOwned(id string) error {
	return fmt.Errorf("%w among those that this unit owns", errNoSecret(id))
}

// managedSecret is like secretToChange, but also returns a secret that the hook has removed.
func (c *Context) managedSecret(ctx context.Context, uri string) (*ownedSecret, error) {
	id, err := secret.ParseURI(uri, c.cfg.Unit.Model.UUID)
	if err != nil {
		return nil, err
	}
	all, err := c.ownedSecrets(ctx)
	if err != nil {
		return nil, err
	}
	s := all.find(id, "")
	if s == nil {
		return nil, errNotOwned(id)
	}
	return s, c.requireManager(ctx, s)
}

func (c *Context) requireManager(ctx context.Context, s *ownedSecret) error {
	manages, err := c.canManage(ctx, s)
	if err == nil && !manages {
		return errNotLeader
	}
	return err
}

func (c *Context) secretChanges() (changes []api.SecretChange) {
	if c.secrets == nil {
		return nil
	}
	for _, s := range *c.secrets {
		switch {
		case s.change.Remove && s.isNew(), reflect.DeepEqual(s.change, api.SecretChange{ID: s.ID}):
		case s.change.Remove:
			changes = append(changes, api.SecretChange{ID: s.ID, Remove: true})
		default:
			changes = append(changes, s.change)
		}
	}
	return changes
}

func (c *Context) secretEnv() []string {
	e := c.cfg.Secret
	if e.ID == "" {
		return nil
	}
	env := []string{"JUJU_SECRET_ID=" + secret.FullURI(e.Model, e.ID), "JUJU_SECRET_LABEL=" + e.Label}
	if e.Kind == api.SecretRemove || e.Kind == api.SecretExpired {
		env = append(env, "JUJU_SECRET_REVISION="+strconv.Itoa(e.Revision))
	}
	return env
}
