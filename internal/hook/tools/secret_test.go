package tools_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
)

const (
	appSecret   = "aaaaaaaaaaaaaaaaaaaa"
	unitSecret  = "uuuuuuuuuuuuuuuuuuuu"
	theirSecret = "tttttttttttttttttttt"
)

func (c *controller) Secrets(context.Context) ([]api.Secret, error) {
	return []api.Secret{
		{ID: unitSecret, Owner: "app/0", Revisions: []int{1}},
		{
			ID: appSecret, Owner: "app", SecretInfo: api.SecretInfo{Label: "root"}, Revisions: []int{2, 3},
			Grants: []api.SecretGrant{{Relation: 2, To: "pg"}},
		},
	}, c.err
}

func (c *controller) ReadSecret(_ context.Context, query api.SecretQuery) (api.SecretContent, error) {
	c.queries = append(c.queries, query)
	return api.SecretContent{"key": []byte("007")}, c.err
}

func withSecrets(script string) string {
	return strings.NewReplacer("$A", appSecret, "$U", unitSecret, "$T", theirSecret).Replace(script)
}

func checkSecrets(t *testing.T, prepare func(*fixture), scripts [][2]string) {
	for i, script := range scripts {
		scripts[i] = [2]string{withSecrets(script[0]), withSecrets(script[1])}
	}
	check(t, prepare, scripts)
}

func TestSecretTools(t *testing.T) {
	checkSecrets(t, func(*fixture) {}, [][2]string{
		{"secret-get secret:$T; secret-get $T key; secret-get $T key#base64", "key: \"007\"\n007\nMDA3\n"},
		{"secret-get $T other", "ERROR the secret has no key \"other\"\n[1]"},
		{"secret-get", "ERROR require either a secret URI or label\n[2]"},
		{"secret-get $T --peek --refresh", "ERROR specify one of --peek or --refresh but not both\n[2]"},
		{
			"s=$(secret-add --label new key=1); secret-set $s key=2; secret-get --label new --format json",
			"{\"key\":\"2\"}\n",
		},
		{"secret-get $(secret-add raw#base64=/w==)", "raw#base64: /w==\n"},
		{
			"secret-set $A key=new; for f in '' --peek '' --refresh ''; do secret-get $A key $f; done",
			"007\nnew\n007\nnew\nnew\n",
		},
		{"secret-remove $A; secret-ids; secret-get --label root", "$U\nERROR secret \"root\" not found\n[1]"},
		{"secret-remove $U --revision 1; secret-ids; secret-set $U key=2; secret-ids", "$A\n$U\n$A\n"},
		{"secret-add --label root key=1", "ERROR a secret called \"root\" already exists\n[1]"},
		{"secret-remove $A; secret-add --label root key=1 >/dev/null; secret-get --label root", "key: \"1\"\n"},
		{"secret-add key=1 | cut -d/ -f1-3", "secret://" + modelUUID + "\n"},
		{"secret-get secret://" + otherModelUUID + "/$T key", "007\n"},
		{"s=$(secret-add key=1); secret-remove $s --revision 1; secret-remove $s; secret-ids", "$U\n$A\n"},
		{"secret-set $U --rotate daily; secret-info-get $U | grep rotat", "  rotation: daily\n"},
		{
			"secret-set $U --expire 2030-01-02T03:04:05; secret-info-get $U | grep -o '2030.*Z'",
			"2030-01-02T03:04:05Z\n",
		},
		{"secret-info-get $A | grep -o 'relation-.*'", "relation-app.db#pg.sql\n"},
		{"secret-revoke $A --application pg; secret-info-get $A | grep -c access", "0\n[1]"},
		{"secret-add", "ERROR missing secret value or filename\n[2]"},
		{"secret-set $T key=1", "ERROR secret \"$T\" not found among those that this unit owns\n[1]"},
		{"secret-grant $A -r 99", "ERROR invalid value for option -r: the unit has no such relation\n[2]"},
		{"secret-grant $A -r 2 --unit mysql/0", "ERROR \"mysql/0\" is not a unit of \"pg\"\n[2]"},
		{
			"secret-get $U --label mine >/dev/null; secret-set $U --expire 2030-01-02T04:04:05+01:00; " +
				"secret-info-get --label mine --format json",
			`{"$U":{"revision":1,"label":"mine","owner":"unit","expiry":"2030-01-02T03:04:05Z"}}` + "\n",
		},
	})
}

func TestFollowerOnlyReadsItsApplicationsSecrets(t *testing.T) {
	const refused = "ERROR this unit is not the leader\n[1]"
	checkSecrets(t, func(f *fixture) { f.follower = true }, [][2]string{
		{"secret-ids; secret-get --label root", "$U\nkey: \"007\"\n"},
		{"secret-info-get $A", "ERROR secret \"$A\" not found\n[1]"},
		{"secret-add key=1", refused},
		{"secret-set $A key=1", refused},
		{"secret-grant $A -r 2", refused},
		{"secret-remove $A", refused},
		{"secret-set $U --owner application key=1", ""},
	})
}

func TestSecretChanges(t *testing.T) {
	for script, want := range map[string][]api.SecretChange{
		"secret-get $A; secret-grant $A -r 2; secret-revoke $A -r 99; secret-remove $(secret-add key=1)": nil,

		"secret-set $A key=1; secret-remove $A": {{ID: appSecret, Remove: true}},
		"secret-revoke $A --app pg":             {{ID: appSecret, Grants: &[]api.SecretGrant{}}},
		"secret-set $A key=1 --expire 2030-01-02T03:04:05Z; secret-set $A --rotate daily; " +
			"secret-get $A --refresh; secret-remove $A --revision 2; secret-grant $A -r ring:3 --unit app/1": {{
			ID: appSecret, Info: &api.SecretInfo{Label: "root", Rotation: "daily"},
			Content: api.SecretContent{"key": []byte("1")},
			Expires: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Track: true, RemoveRevisions: []int{2},
			Grants: &[]api.SecretGrant{{Relation: 2, To: "pg"}, {Relation: 3, To: "app/1"}},
		}},
	} {
		c, output := newFixture().run(t, withSecrets("set -e; {\n"+script+"\n} >/dev/null"))
		equal(t, output, "")
		equal(t, c.Changes().Secrets, want)
	}
}

func TestPeerKeepsItsOwnLabel(t *testing.T) {
	f := newFixture()
	f.follower = true
	c, _ := f.run(t, withSecrets("secret-get $A --label mine; secret-get --label root --peek"))
	equal(t, f.controller.queries, []api.SecretQuery{{ID: appSecret, Label: "mine"}, {ID: appSecret, Peek: true}})
	equal(t, c.Changes().Secrets, nil)
}
