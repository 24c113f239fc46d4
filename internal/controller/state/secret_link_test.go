package state_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// wantSecret checks the value that a unit reads, or else the error.
func (m model) wantSecret(unit string, query api.SecretQuery, want string) {
	m.t.Helper()
	var got string
	m.must(func(t *state.Txn) error {
		content, err := t.ReadSecret(unit, query)
		got = string(content["key"])
		if err != nil {
			got = err.Error()
		}
		return nil
	})
	if got != want {
		m.t.Fatalf("%s reads %q for %+v, want %q", unit, got, query, want)
	}
}

func (m model) wantSecretHooks(unit string, want ...string) {
	m.t.Helper()
	var got []string
	for _, e := range m.unit(unit).SecretEvents {
		got = append(got, fmt.Sprint(e.Kind, " ", e.Revision))
	}
	if !slices.Equal(got, want) {
		m.t.Fatalf("%s owes %q, want %q", unit, got, want)
	}
}

func TestSecretCrossesModels(t *testing.T) {
	for _, owner := range []string{"db/0", "web/0"} {
		t.Run("from "+owner, func(t *testing.T) {
			t.Parallel()
			w := fixtureOn(t, controllertest.New(t)).newWorld(t)
			offer, consumer := offerAndConsumer(w)
			relateToOffer(offer, consumer)
			from, to, reader := offer, consumer, "web/0"
			if owner == reader {
				from, to, reader = consumer, offer, "db/0"
			}
			change := func(c api.SecretChange) {
				c.ID = secretID
				from.must(hook(owner, changing(c)))
				w.settle()
			}
			r, _ := from.relation(owner, "sql")
			if r.RemoteModel != to.Model.UUID {
				t.Errorf("the relation's other model is %q, want %q", r.RemoteModel, to.Model.UUID)
			}
			grantTo := func(name string) *[]api.SecretGrant { return &[]api.SecretGrant{{Relation: r.ID, To: name}} }

			change(api.SecretChange{Owner: owner, Content: holding("one")})
			to.wantNone("secret")
			change(api.SecretChange{Grants: grantTo(r.Application + "/7")})
			to.wantSecret(reader, byID, "permission denied")
			change(api.SecretChange{Grants: grantTo(r.Application + "/0")})
			to.wantSecret(reader, api.SecretQuery{ID: secretID, Label: "login"}, "one")
			w.settle()
			if listed, err := to.Model.ListSecrets(params.ListSecretsArgs{}); len(listed) > 0 || err != nil {
				t.Errorf("the other model's operator sees %v, %v", listed, err)
			}

			change(api.SecretChange{Grants: &[]api.SecretGrant{}, Content: holding("two")})
			to.wantSecret(reader, byID, "permission denied")
			to.wantSecretHooks(reader)
			to.wantNone("secret-content/" + secretID + "/2")

			change(api.SecretChange{Grants: grantTo(r.Application)})
			to.wantSecretHooks(reader, "secret-changed 2")
			from.wantSecretHooks(owner)
			to.wantSecret(reader, api.SecretQuery{Label: "login"}, "one")
			to.wantSecret(reader, api.SecretQuery{Label: "login", Refresh: true}, "two")
			w.settle()
			from.wantSecretHooks(owner, "secret-remove 1")
			to.wantNone("secret-content/" + secretID + "/1")

			if owner == "db/0" {
				change(api.SecretChange{Remove: true})
				from.wantNone("secret")
			} else {
				consumer.must(unrelate(false, "web", "remote"))
				w.settle()
			}
			to.wantNone("secret")
		})
	}
}
