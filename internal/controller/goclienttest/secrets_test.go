package goclienttest_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// The client would panic on the ID, which the secret keeps because charms have stored it.
func TestSecretFromTheReleaseIsRefusedOnlyToThisClient(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	c.Deploy("db", 1)
	const id = "zyxwzyxwzyxwzyxwzyxw"
	added := api.SecretChange{ID: id, Owner: "db/0", Content: api.SecretContent{"key": []byte("value")}}
	must(t, c.Dial("db/0").Unit().Commit(t.Context(), api.Commit{
		Progress: api.Progress{Sequence: 1}, Changes: api.Changes{Secrets: []api.SecretChange{added}},
	}))
	goclienttest.OpenModel(t, c).Try("Secrets.ListSecrets", `{"show-secrets": false, "filter": {}}`).
		WantFailure("not supported", id)

	listed, err := params.ListSecrets.Call(t.Context(), c.User(), params.ListSecretsArgs{})
	if err != nil || len(listed.Results) != 1 || listed.Results[0].URI != "secret:"+id {
		t.Errorf("another client gets %+v (%v)", listed, err)
	}
}
