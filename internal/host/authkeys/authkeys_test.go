package authkeys

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/sshkey"
	"github.com/plenum-agents/plenum/internal/base/sshkey/sshkeytest"
)

func TestSetKeysLeavesOtherLinesAlone(t *testing.T) {
	a := account{home: filepath.Join(t.TempDir(), "it's home"), uid: uint32(os.Geteuid())}
	path := filepath.Join(a.home, ".ssh", "authorized_keys")
	set := func(want string, lines ...string) {
		t.Helper()
		keys, err := parseKeys(lines)
		must(t, err)
		must(t, a.setKeys(t.Context(), keys))
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Fatalf("the file has\n%s\nwant\n%s", got, want)
		}
	}
	set("")
	if _, err := os.Stat(a.home); err == nil {
		t.Fatal("something was made for no keys")
	}
	set(sshkeytest.First+" Juju:sshkey\n", sshkeytest.First)
	for name, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}

	// The file is a link, and was last edited by hand.
	others := "# " + sshkeytest.First + " Juju:off\r\n\nnonsense Juju:x\n" + sshkeytest.Second + "  not Juju:mine"
	target := filepath.Join(a.home, "keys")
	must(t, os.WriteFile(target, []byte(sshkeytest.First+" Juju:old\n"+others), 0o600))
	must(t, os.Remove(path))
	must(t, os.Symlink(target, path))
	set(others+"\nno-pty "+sshkeytest.Third+" Juju:$(me) 'here'\n", "no-pty "+sshkeytest.Third+" $(me) 'here'")
	set(others + "\n")
	if got, _ := os.Readlink(path); got != target {
		t.Error("the link was replaced")
	}

	// A file that cannot be read is not taken for an empty one.
	must(t, os.Remove(target))
	must(t, os.Mkdir(target, 0o700))
	if err := a.setKeys(t.Context(), []sshkey.Key{}); err == nil {
		t.Error("a directory was read")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
