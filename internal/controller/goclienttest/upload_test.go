package goclienttest_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
)

func putCharm(m *goclienttest.Client, name string, named, sent []byte) goclienttest.Response {
	path := fmt.Sprintf("/%s/charms/%s-%.7s", m.ModelTag, name, fmt.Sprintf("%x", sha256.Sum256(named)))
	header := http.Header{"Content-Type": {"application/zip"}, "Juju-Curl": {"local:" + name + "-0"}}
	return m.HTTP(http.MethodPut, path, header, bytes.NewReader(sent))
}

// uploadCharm returns the URL that the controller has given the charm.
func uploadCharm(t *testing.T, m *goclienttest.Client, name string, archive []byte) string {
	t.Helper()
	resp := putCharm(m, name, archive, archive)
	if resp.Status != http.StatusOK {
		t.Fatalf("cannot upload %s: %+v", name, resp)
	}
	return resp.Header.Get("Juju-Curl")
}

func TestCharmUpload(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	m, archive := goclienttest.OpenModel(t, c), c.Pack("my-web")
	if url := uploadCharm(t, m, "my-web", archive); url != "local:my-web-0" {
		t.Errorf("the charm's URL is %q", url)
	}

	for want, resp := range map[string]goclienttest.Response{
		"SHA-256": putCharm(m, "my-web", []byte("another archive"), archive),
		"zip":     putCharm(m, "my-web", []byte("text"), []byte("text")),
	} {
		if resp.Status != http.StatusBadRequest || resp.Header.Get("Content-Type") != "application/json" ||
			!strings.HasPrefix(resp.Body, `{"error":`) || !strings.Contains(resp.Body, want) {
			t.Errorf("got %+v, want an error in JSON that mentions %s", resp, want)
		}
	}

	// An older client has only this route. The refused uploads have used no revision.
	path := "/model/" + c.Model.UUID + "/charms?revision=0&schema=local&series="
	changed := c.Pack("my-web", controllertest.Files{"new": ""})
	resp := m.HTTP(http.MethodPost, path, http.Header{"Content-Type": {"application/zip"}}, bytes.NewReader(changed))
	if resp.Header.Get("Content-Type") != "application/json" || !strings.Contains(resp.Body, `"local:my-web-1"`) {
		t.Errorf("got %+v", resp)
	}
}
