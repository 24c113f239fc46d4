package home_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/base/sshkey"
	"github.com/plenum-agents/plenum/internal/base/sshkey/sshkeytest"
	"github.com/plenum-agents/plenum/internal/client/home"
)

func TestClientKey(t *testing.T) {
	h := home.Home(t.TempDir())
	public := h.PrivateKey() + ".pub"
	clientKey := func() string {
		t.Helper()
		line, err := h.ClientKey()
		must(t, err)
		own, err := home.PublicKeyOf(h.PrivateKey())
		must(t, err)
		want := sshkey.Key{Public: own, Comment: "juju-client-key"}.String()
		if stored := contents(t, h)["ssh/juju_id_rsa.pub"]; line != want || stored != want+"\n" {
			t.Fatalf("the key is %q, and its file has %q; want %q", line, stored, want)
		}
		return line
	}
	must(t, os.Mkdir(string(h)+"/ssh", 0o700))
	const released = "# python-libjuju reads this file to add a model. Plenum installs no keys.\n"
	must(t, os.WriteFile(public, []byte(released), 0o600))
	first := clientKey()
	private := contents(t, h)["ssh/juju_id_rsa"]
	if !strings.HasPrefix(private, "-----BEGIN RSA PRIVATE KEY-----\n") {
		t.Errorf("the private key begins %.40q", private)
	}

	must(t, os.WriteFile(public, nil, 0o600))
	if clientKey() != first {
		t.Error("a damaged public key has replaced the private key")
	}
	must(t, os.Remove(h.PrivateKey()))
	if clientKey() == first {
		t.Error("a deleted key was not replaced")
	}

	// Plenum's own key goes with the last controller.
	for _, name := range []string{"a", "b"} {
		must(t, h.Save(controller(name), true))
	}
	second := clientKey()
	must(t, h.Remove("a"))
	if clientKey() != second {
		t.Error("the key went before the last controller")
	}
	must(t, h.Remove("b"))
	if left := contents(t, h); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}

	// Any other key is used, and stays.
	must(t, os.Mkdir(string(h)+"/ssh", 0o700))
	for path, text := range map[string]string{h.PrivateKey(): private, public: sshkeytest.First + " mine\r\n"} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	before := contents(t, h)
	if line, err := h.ClientKey(); err != nil || line != sshkeytest.First+" mine" {
		t.Errorf("got %q, %v", line, err)
	}
	must(t, h.Remove("a"))
	if diff := cmp.Diff(before, contents(t, h)); diff != "" {
		t.Error(diff)
	}

	must(t, os.Remove(public))
	must(t, os.WriteFile(h.PrivateKey(), []byte(private[:100]), 0o600))
	if _, err := h.ClientKey(); err == nil || !strings.Contains(err.Error(), h.PrivateKey()) {
		t.Errorf("a damaged private key gives %v", err)
	}
}
