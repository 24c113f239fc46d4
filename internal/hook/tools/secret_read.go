package tools

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// parseQuery parses a call that names a secret by its first argument, or by --label.
func (c *Context) parseQuery(call *hook.Call, synopsis string, query *api.SecretQuery) (args []string, err error) {
	call.Format = hook.YAML
	call.Flags.StringVar(&query.Label, "label", "", "the secret's `label`")
	args, err = call.Parse(synopsis)
	switch {
	case err != nil:
	case arg(args, 0) != "":
		_, query.ID, err = secret.SplitURI(args[0]) // the secret may have been granted by another model
	case query.Label == "":
		err = hook.Usagef("require either a secret URI or label")
	}
	return args, err
}

func (c *Context) secretGet(ctx context.Context, call *hook.Call) error {
	var query api.SecretQuery
	call.Flags.BoolVar(&query.Peek, "peek", false, "read the latest revision, this once")
	call.Flags.BoolVar(&query.Refresh, "refresh", false, "read the latest revision, from now on")
	args, err := c.parseQuery(call, "[URI] [KEY]", &query)
	if err != nil {
		return err
	}
	if query.Peek && query.Refresh {
		return hook.Usagef("specify one of --peek or --refresh but not both")
	}
	content, err := c.secretContent(ctx, query)
	if err != nil {
		return err
	}

	key, encode := strings.CutSuffix(arg(args, 1), secret.Base64)
	switch value, found := content[key]; {
	case key == "":
		return call.Print(secret.Text(content))
	case !found:
		return fmt.Errorf("the secret has no key %q", key)
	case encode:
		value = base64.StdEncoding.AppendEncode(nil, value)
		fallthrough
	case utf8.Valid(value):
		if !call.Flags.Changed("format") {
			call.Format = hook.Smart // YAML would quote some values, which a script does not expect
		}
		return call.Print(string(value))
	}
	return fmt.Errorf("the value of %q is not UTF-8 text; ask for %s%s", key, key, secret.Base64)
}

// secretContent reads from the controller, unless the hook's own writes have the answer.
func (c *Context) secretContent(ctx context.Context, query api.SecretQuery) (api.SecretContent, error) {
	all, err := c.ownedSecrets(ctx)
	if err != nil {
		return nil, err
	}
	s := all.find(query.ID, query.Label)
	if s == nil {
		return c.cfg.API.ReadSecret(ctx, query)
	}
	if s.removed() {
		return nil, errNoSecret(cmp.Or(query.ID, query.Label))
	}

	// A new label from the owner renames the secret. A label from a peer is private to that peer.
	query.ID = s.ID
	if query.Label != "" && query.Label != s.Label {
		if manages, err := c.canManage(ctx, s); err != nil {
			return nil, err
		} else if manages {
			if err := c.setSecretInfo(s, api.SecretInfo{Label: query.Label}); err != nil {
				return nil, err
			}
		}
	}
	if query.Label == s.Label {
		query.Label = ""
	}
	if s.change.Content != nil && (s.isNew() || s.change.Track || query.Peek || query.Refresh) {
		s.change.Track = s.change.Track || query.Refresh
		return s.change.Content, nil
	}
	return c.cfg.API.ReadSecret(ctx, query)
}

func (c *Context) secretIDs(ctx context.Context, call *hook.Call) error {
	if _, err := call.Parse(""); err != nil {
		return err
	}
	all, err := c.ownedSecrets(ctx)
	if err != nil {
		return err
	}
	ids := []string{}
	for _, s := range *all {
		if manages, err := c.canManage(ctx, s); err != nil {
			return err
		} else if manages && !s.removed() {
			ids = append(ids, s.ID)
		}
	}
	return call.Print(ids)
}

// secretInfo is the output of secret-info-get.
type secretInfo struct {
	Revision    int            `json:"revision"`
	Label       string         `json:"label"`
	Owner       string         `json:"owner"`
	Description string         `json:"description,omitempty"`
	Rotation    string         `json:"rotation,omitempty"`
	Expiry      time.Time      `json:"expiry,omitzero"`
	Rotates     time.Time      `json:"rotates,omitzero"`
	Access      []secretAccess `json:"access,omitempty"`
}

type secretAccess struct {
	Target string `json:"target"`
	Scope  string `json:"scope"`
	Role   string `json:"role"`
}

func (c *Context) secretInfoGet(ctx context.Context, call *hook.Call) error {
	var query api.SecretQuery
	if _, err := c.parseQuery(call, "[URI]", &query); err != nil {
		return err
	}
	all, err := c.ownedSecrets(ctx)
	if err != nil {
		return err
	}
	s, manages := all.find(query.ID, query.Label), false
	if s != nil && !s.removed() {
		manages, err = c.canManage(ctx, s)
	}
	if err != nil {
		return err
	}
	if !manages {
		return errNoSecret(cmp.Or(query.ID, query.Label))
	}

	info := secretInfo{
		Revision: s.Revisions[len(s.Revisions)-1], Label: s.Label, Owner: kindOf(s.Owner), Description: s.Description,
		Rotation: s.Rotation, Expiry: s.Expires, Rotates: s.Rotates,
	}
	for _, g := range s.Grants {
		target := kindOf(g.To) + "-" + strings.ReplaceAll(g.To, "/", "-")
		info.Access = append(info.Access, secretAccess{Target: target, Scope: c.relationTag(g.Relation), Role: "view"})
	}
	return call.Print(map[string]secretInfo{s.ID: info})
}

// relationTag returns a tag such as relation-web.db#pg.sql, or one with the ID if the endpoints are not known.
func (c *Context) relationTag(id int) string {
	key := cmp.Or(c.inModel(id).Key, strconv.Itoa(id))
	return "relation-" + strings.NewReplacer(":", ".", " ", "#").Replace(key)
}

func kindOf(name string) string {
	if names.IsValidUnit(name) {
		return names.UnitTagKind
	}
	return names.ApplicationTagKind
}
