package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// secretEdit is what secret-add and secret-set are given. Zero fields change nothing.
type secretEdit struct {
	api.SecretInfo
	uri, owner string
	expires    time.Time
	content    api.SecretContent
}

func parseSecretEdit(call *hook.Call, synopsis string) (edit secretEdit, err error) {
	call.Flags.StringVar(&edit.Label, "label", "", "a `label` to find the secret by")
	call.Flags.StringVar(&edit.Description, "description", "", "`text` that says what it is for")
	call.Flags.StringVar(&edit.Rotation, "rotate", "",
		"the `policy`: never, hourly, daily, weekly, monthly, quarterly or yearly")
	call.Flags.StringVar(&edit.owner, "owner", names.ApplicationTagKind,
		"the `owner` of a new secret: application or unit")
	expire := call.Flags.String("expire", "", "`when` this revision expires: a duration, or a time in RFC 3339")
	file := call.Flags.String("file", "", "read the content from this YAML or JSON `file`, or from stdin if it is -")
	args, err := call.Parse(synopsis)
	if err != nil {
		return edit, err
	}
	if strings.HasPrefix(synopsis, "URI") {
		edit.uri, args = args[0], args[1:]
	}
	if edit.owner != names.ApplicationTagKind && edit.owner != names.UnitTagKind {
		return edit, hook.Usagef("secret owner %q not valid: expected application or unit", edit.owner)
	}
	edit.expires, err = parseExpiry(*expire)
	if err == nil {
		edit.content, err = secret.ParseContent(*file, args, call.ReadFile)
	}
	if err != nil {
		return edit, hook.Usagef("%w", err)
	}
	return edit, nil
}

func parseExpiry(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return time.Now().Add(d).UTC(), nil
	}
	// The ops library sends a datetime without a zone if the charm gave none. Juju reads that as UTC.
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		at, err := time.Parse(layout, text)
		if err == nil && at.UTC().Year() < 10000 && at.Unix() > 0 {
			return at.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("expire time %q not valid: "+
		"expected a duration such as 24h, or a time such as 2030-01-02T15:04:05Z", text)
}

// setSecretInfo sets those parts of info that are not empty.
func (c *Context) setSecretInfo(s *ownedSecret, info api.SecretInfo) error {
	if err := secret.CheckInfo(info); err != nil {
		return err
	}
	if err := c.secrets.checkLabel(s.ID, info.Label); err != nil {
		return err
	}
	s.setInfo(api.SecretInfo{
		Label: cmp.Or(info.Label, s.Label), Description: cmp.Or(info.Description, s.Description),
		Rotation: cmp.Or(info.Rotation, s.Rotation),
	})
	return nil
}

func (c *Context) editSecret(s *ownedSecret, edit secretEdit) error {
	if err := c.setSecretInfo(s, edit.SecretInfo); err != nil {
		return err
	}
	if !edit.expires.IsZero() {
		s.Expires, s.change.Expires = edit.expires, edit.expires
	}
	if len(edit.content) > 0 {
		s.change.Content = edit.content
	}
	return nil
}

func (c *Context) secretAdd(ctx context.Context, call *hook.Call) error {
	edit, err := parseSecretEdit(call, "[KEY=VALUE...]")
	if err != nil {
		return err
	}
	if len(edit.content) == 0 {
		return hook.Usagef("missing secret value or filename")
	}
	all, err := c.ownedSecrets(ctx)
	if err != nil {
		return err
	}
	id, owner := secret.NewID(), c.cfg.Unit.Application
	if edit.owner == names.UnitTagKind {
		owner = c.cfg.Unit.Name
	}
	s := &ownedSecret{
		Secret: api.Secret{ID: id, Owner: owner, Revisions: []int{1}}, change: api.SecretChange{ID: id, Owner: owner},
	}
	if err := c.requireManager(ctx, s); err != nil {
		return err
	}
	if err := c.editSecret(s, edit); err != nil {
		return err
	}
	*all = append(*all, s)
	return call.Print(secret.FullURI(c.cfg.Unit.Model.UUID, id))
}

// secretSet ignores --owner, since ops always passes "application".
func (c *Context) secretSet(ctx context.Context, call *hook.Call) error {
	edit, err := parseSecretEdit(call, "URI [KEY=VALUE...]")
	if err != nil {
		return err
	}
	s, err := c.secretToChange(ctx, edit.uri)
	if err != nil {
		return err
	}
	return c.editSecret(s, edit)
}

func (c *Context) secretRemove(ctx context.Context, call *hook.Call) error {
	revision := call.Flags.Int("revision", 0, "remove only the revision with this `number`")
	args, err := call.Parse("URI")
	if err != nil {
		return err
	}
	s, err := c.managedSecret(ctx, args[0])
	if err != nil {
		return err
	}
	switch {
	case !call.Flags.Changed("revision"), s.isNew() && *revision == 1:
		s.change.Remove = true
	case slices.Contains(s.Revisions, *revision): // otherwise it is already gone, as can happen in a deferred event
		s.change.RemoveRevisions = append(s.change.RemoveRevisions, *revision)
	}
	return nil
}

// errNoGrantRelation avoids the words that would tell ops that the secret is missing.
var errNoGrantRelation = hook.Usagef("invalid value for option -r: the unit has no such relation")

func (c *Context) secretGrant(ctx context.Context, call *hook.Call) error {
	unit := call.Flags.String("unit", "", "grant only to the related unit of this `name`")
	relation, args, err := c.parseRelation(call, "URI")
	if errors.Is(err, errNoRelation) {
		return errNoGrantRelation
	} else if err != nil {
		return err
	}
	if app, _ := names.UnitApplication(*unit); *unit != "" && app != relation.Application {
		return hook.Usagef("%q is not a unit of %q", *unit, relation.Application)
	}
	s, err := c.secretToChange(ctx, args[0])
	if err != nil {
		return err
	}
	grant := api.SecretGrant{Relation: relation.ID, To: cmp.Or(*unit, relation.Application)}
	if !slices.Contains(s.Grants, grant) {
		s.setGrants(append(slices.Clone(s.Grants), grant))
	}
	return nil
}

// secretRevoke removes the grants that match all the given flags. A relation that is gone has no grants, so naming one
// is not an error.
func (c *Context) secretRevoke(ctx context.Context, call *hook.Call) error {
	app := call.Flags.String("app", "", "revoke from the application of this `name`, and its units")
	call.Flags.StringVar(app, "application", "", "the same as --app `name`")
	unit := call.Flags.String("unit", "", "revoke from the unit of this `name`")
	selected := c.relationFlag(call)
	args, err := call.Parse("URI")
	if err != nil {
		return err
	}
	s, err := c.secretToChange(ctx, args[0])
	if err != nil {
		return err
	}
	relation, err := selected()
	anyRelation := !call.Flags.Changed("relation") && *app+*unit != ""
	if errors.Is(err, errNoRelation) {
		return nil
	} else if err != nil && !anyRelation {
		return err
	}
	s.setGrants(slices.DeleteFunc(slices.Clone(s.Grants), func(g api.SecretGrant) bool {
		grantee, _, _ := strings.Cut(g.To, "/")
		return (anyRelation || g.Relation == relation.ID) && (*app == "" || grantee == *app) &&
			(*unit == "" || g.To == *unit)
	}))
	return nil
}
