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

// secrets are those of the unit and then of its application, with the hook's own changes.
type secrets []*ownedSecret

// ownedSecret is a secret as the hook has left it, and the change that makes it so.
type ownedSecret struct {
	api.Secret
	change api.SecretChange
}

func (s *ownedSecret) isNew() bool { return s.change.Owner != "" }

// gone reports whether nothing would be left of the secret if the hook ended now.
func (s *ownedSecret) gone() bool {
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

// The ops library takes these words, in any error of a secret tool, to mean that there is no such secret.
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

// find returns a secret by its ID, or else by its label, or nil. One that the hook has
// removed is returned only if there is no other.
func (all secrets) find(id, label string) (found *ownedSecret) {
	for _, s := range all {
		if (s.ID == id || (id == "" && s.Label == label)) && (found == nil || found.gone()) {
			found = s
		}
	}
	return found
}

func (all secrets) checkLabel(id, label string) error {
	if other := all.find("", label); label != "" && other != nil && other.ID != id && !other.gone() {
		return fmt.Errorf("a secret called %q already exists", label)
	}
	return nil
}

// manages reports whether the unit may change a secret: an application's are its leader's.
func (c *Context) manages(ctx context.Context, s *ownedSecret) (bool, error) {
	if s.Owner == c.cfg.Unit.Name {
		return true, nil
	}
	return c.cfg.IsLeader(ctx)
}

// secretToChange returns the secret with a URI, if the unit may change it.
func (c *Context) secretToChange(ctx context.Context, uri string) (*ownedSecret, error) {
	id, err := secret.ParseURI(uri, c.cfg.Unit.Model.UUID)
	if err != nil {
		return nil, err
	}
	all, err := c.ownedSecrets(ctx)
	if err != nil {
		return nil, err
	}
	s := all.find(id, "")
	if s == nil || s.change.Remove {
		return nil, fmt.Errorf("%w among those that this unit owns", errNoSecret(id))
	}
	return s, c.mustManage(ctx, s)
}

func (c *Context) mustManage(ctx context.Context, s *ownedSecret) error {
	manages, err := c.manages(ctx, s)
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
	env := []string{"JUJU_SECRET_ID=" + secret.URI(e.ID), "JUJU_SECRET_LABEL=" + e.Label}
	if e.Kind == api.SecretRemove || e.Kind == api.SecretExpired {
		env = append(env, "JUJU_SECRET_REVISION="+strconv.Itoa(e.Revision))
	}
	return env
}
