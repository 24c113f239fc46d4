package cli

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func TestRevealedContentHasJujusShape(t *testing.T) {
	s := params.Secret{Value: &params.SecretValue{Data: api.SecretContent{"user": []byte("admin")}}}
	for name, want := range map[string]string{
		"json": `"content":{"Data":{"user":"admin"}}`, "yaml": "content:\n  user: admin\n",
	} {
		var out strings.Builder
		f := &format{name: name}
		must(t, f.write(&out, formatSecret(s, f)))
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestOwnerByNameOrTag(t *testing.T) {
	for owner, want := range map[string]string{
		"":               "",
		"db":             "application-db",
		"db/0":           "unit-db-0",
		"application-db": "application-db",
		"unit-db-0":      "unit-db-0",
		"unit-tests":     "application-unit-tests",
		"user-db":        "application-user-db",
		"cloud-init":     "application-cloud-init",
	} {
		same(t, ownerTag(&session{}, owner), want)
	}
}
