package cli

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/sshkey/sshkeytest"
)

func TestSSHKeyCommands(t *testing.T) {
	r := newCommandRig(t)
	want := func(code int, out, errOut string, args ...string) {
		t.Helper()
		var gotOut, gotErr strings.Builder
		got := Run(t.Context(), New(), args, strings.NewReader(""), &gotOut, &gotErr)
		if got != code || gotOut.String() != out || !strings.Contains(gotErr.String(), errOut) ||
			(errOut == "") != (gotErr.Len() == 0) || strings.Contains(gotErr.String(), "secret") {
			t.Errorf("%q: got %d, %q, %q; want %d, %q, %q", args, got, &gotOut, &gotErr, code, out, errOut)
		}
	}
	const mine, heading = sshkeytest.First + " me@host", "Keys used in model: admin/shop\n"
	r.run("plenum add-model shop")
	r.run("plenum model-config authorized-keys", " juju-client-key")
	want(0, "", "No keys to display.", "ssh-keys")
	want(0, "", "", "add-ssh-key", mine+"\r\n")
	want(0, "", `cannot add key "junk": invalid ssh key`, "add-ssh-key", "junk", sshkeytest.Second)
	want(0, "", "duplicate ssh key", "add-ssh-key", mine)
	want(1, "", "it is a private key", "add-ssh-key", "--", "-----BEGIN RSA PRIVATE KEY-----\nsecret")
	want(2, "", "it is a private key", "add-ssh-key", "-----BEGIN RSA PRIVATE KEY-----\nsecret")
	want(0, heading+mine+"\n"+sshkeytest.Second+"\n", "", "list-ssh-keys", "--full")
	want(0, "", `cannot remove key id "nobody": key not found`, "remove-ssh-key", "nobody", sshkeytest.Second)
	want(0, heading+sshkeytest.FirstMD5+" (me@host)\n", "", "ssh-keys")
	want(0, "", "", "remove-ssh-key", sshkeytest.FirstSHA256)

	want(0, "", "a line that will not be used", "model-config", "authorized-keys=none")
	want(0, heading+"Invalid key: none\n", "", "ssh-keys")
	want(0, "", "", "remove-ssh-key", "none")

	writeFiles(t, map[string]string{"empty.pub": "\n", "junk.pub": mine + "\njunk"})
	r.fail("plenum add-machine --public-key junk.pub", 1, "only for ssh:")
	r.fail("plenum add-machine ssh:host.invalid --public-key empty.pub", 1, "has no public key")
	r.fail("plenum add-machine ssh:host.invalid --public-key junk.pub", 1, "invalid key in junk.pub")
}

func TestIdentityIn(t *testing.T) {
	for line, want := range map[string]string{
		"-v -i key": "key", "-ikey": "key", "-vi key -i other": "key", "-o -i -i key": "key",
		"-oIdentitiesOnly=yes": "", "-i": "", "-L 80:site:80": "",
	} {
		if got := identityIn(strings.Fields(line), sshOptionsWithValue); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
