package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

// modelOwner is shown as the owner of the operator's secrets.
const modelOwner = "<model>"

// shownSecret is a secret in the shape of the juju command's output.
type shownSecret struct {
	Revision    int             `json:"revision"`
	Owner       string          `json:"owner"`
	Name        string          `json:"name,omitempty"`
	Label       string          `json:"label,omitempty"`
	Description string          `json:"description,omitempty"`
	Rotation    string          `json:"rotation,omitempty"`
	Rotates     time.Time       `json:"rotates,omitzero"`
	Expires     time.Time       `json:"expires,omitzero"`
	Created     time.Time       `json:"created"`
	Updated     time.Time       `json:"updated"`
	Access      []shownAccess   `json:"access,omitempty"`
	Revisions   []shownRevision `json:"revisions,omitempty"`

	Checksum string `json:"checksum,omitempty"`
	Content  any    `json:"content,omitempty"` // its shape depends on the format
}

// shownContent returns content as Juju shows it: bare in YAML, and under "Data" in JSON.
func shownContent(content api.SecretContent, f *format) any {
	if f.name == "json" {
		return map[string]map[string]string{"Data": secret.Text(content)}
	}
	return secret.Text(content)
}

type shownAccess struct {
	Target string `json:"target"`
	Scope  string `json:"scope"`
	Role   string `json:"role"`
}

type shownRevision struct {
	Revision int       `json:"revision"`
	Backend  string    `json:"backend"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	Expires  time.Time `json:"expires,omitzero"`
}

// listSecrets returns secrets by ID.
func listSecrets(
	ctx context.Context, m *session, args params.ListSecretsArgs, revisions bool, f *format,
) (map[string]shownSecret, error) {
	list, err := client.Call(ctx, m, params.ListSecrets, args)
	byID := map[string]shownSecret{}
	for _, s := range list.Results {
		if s.Value != nil && s.Value.Err() != nil {
			return nil, s.Value.Err()
		}
		if !revisions {
			s.Revisions = nil
		}
		byID[strings.TrimPrefix(s.URI, secret.URI(""))] = formatSecret(s, f)
	}
	return byID, err
}

func formatSecret(s params.Secret, f *format) shownSecret {
	// Python before 3.11 cannot parse nanoseconds.
	second := func(t time.Time) time.Time { return t.Truncate(time.Second) }
	shown := shownSecret{
		Revision: s.LatestRevision, Owner: modelOwner, Name: s.Label, Description: s.Description, Rotation: s.Rotation,
		Rotates: second(s.Rotates), Expires: second(s.Expires), Created: second(s.Created), Updated: second(s.Updated),
	}
	if owner, err := names.ParseTag(s.OwnerTag); err == nil && owner.Kind() != names.ModelTagKind {
		shown.Owner, shown.Name, shown.Label = owner.Id(), "", s.Label
	}
	for _, access := range s.Access {
		shown.Access = append(shown.Access, shownAccess(access))
	}
	for _, r := range s.Revisions {
		shown.Revisions = append(shown.Revisions, shownRevision{
			r.Revision, r.Backend, second(r.Created), second(r.Updated), second(r.Expires),
		})
	}
	if s.Value != nil {
		encoded, _ := json.Marshal(s.Value.Data) // cannot fail: the data came from JSON
		shown.Checksum, shown.Content = fmt.Sprintf("%x", sha256.Sum256(encoded)), shownContent(s.Value.Data, f)
	}
	return shown
}

func secretsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "secrets",
		Aliases: []string{"list-secrets"},
		Short:   "List the secrets of the operator and of charms",
		Example: `  plenum secrets
  plenum secrets --owner db --format json`,
		Args: argCount(0, 0),
	}
	owner := cmd.Flags().String("owner", "", "list only the secrets of the application or unit with this `name` or tag")
	format, zone := formatFlag(cmd, "tabular", "json", "yaml"), utcFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		query := params.ListSecretsArgs{Filter: params.SecretFilter{OwnerTag: ownerTag(m, *owner)}}
		all, err := listSecrets(ctx, m, query, false, format)
		switch {
		case err != nil:
			return err
		case format.structured():
			return format.write(m.out, all)
		case len(all) == 0:
			m.Infof("No secrets.")
		}
		rows := newTable("ID", "Name", "Owner", "Rotation", "Revision", "Last updated")
		for _, id := range natural.Keys(all) {
			s := all[id]
			rows.add(id, cmp.Or(s.Name, s.Label, "-"), s.Owner, cmp.Or(s.Rotation, "never"),
				strconv.Itoa(s.Revision), formatTime(s.Updated, zone()))
		}
		return writeTables(m.out, rows)
	})
}

var ownerKinds = []string{names.ModelTagKind, names.ApplicationTagKind, names.UnitTagKind}

func ownerTag(m *session, owner string) string {
	// An application name such as user-db also parses as a tag, but not as an owner's tag.
	switch tag, _ := names.ParseTag(owner); {
	case owner == "" || (tag != nil && slices.Contains(ownerKinds, tag.Kind())):
		return owner
	case owner == modelOwner:
		return names.NewModelTag(m.ModelUUID).String()
	case names.IsValidUnit(owner):
		return names.NewUnitTag(owner).String()
	}
	return names.NewApplicationTag(owner).String()
}

func showSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-secret NAME|URI",
		Short: "Show a secret, and with --reveal its content",
		Example: `  plenum show-secret db-login --revisions
  plenum show-secret db-login --reveal --revision 1`,
		Args: secretArgs(1, 1),
	}
	var query params.ListSecretsArgs
	cmd.Flags().BoolVar(&query.Reveal, "reveal", false, "show the content")
	cmd.Flags().IntVarP(&query.Filter.Revision, "revision", "r", 0,
		"with --reveal, the `number` of the revision, if not the latest")
	revisions := cmd.Flags().Bool("revisions", false, "list the revisions")
	format := formatFlag(cmd, "yaml", "json")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if query.Filter.Revision != 0 && !query.Reveal {
			return errors.New("--revision picks the content to show, so it needs --reveal")
		}
		query.Filter.URI, query.Filter.Label = secretRef(args[0])
		found, err := listSecrets(ctx, m, query, *revisions, format)
		if err != nil {
			return err
		}
		return format.write(m.out, found)
	})
}
