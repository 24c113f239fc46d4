package vault_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/vault"
)

func TestVault(t *testing.T) {
	inUse := false
	v := &vault.Vault{KeyFile: filepath.Join(t.TempDir(), "key"), InUse: func() (bool, error) { return inUse, nil }}
	sealed, err := v.Seal("a/1", []byte("plain text"))
	again, _ := v.Seal("a/1", []byte("plain text"))
	if err != nil || bytes.Contains(sealed, []byte("plain")) || bytes.Equal(sealed, again) {
		t.Fatalf("sealed as %q and %q: %v", sealed, again, err)
	}
	if info, err := os.Stat(v.KeyFile); err != nil || info.Mode() != 0o600 {
		t.Fatalf("the key is %v, %v", info, err)
	}
	if _, err := v.Open("a/2", sealed); err == nil {
		t.Error("a value opens under another name")
	}

	inUse = true
	key, _ := os.ReadFile(v.KeyFile)
	for want, content := range map[string][]byte{
		"is missing": nil, "is damaged": key[1:], "plain text": key,
		"is not the one": bytes.Repeat([]byte{1}, len(key)), "is damaged; restore": make([]byte, len(key)),
	} {
		if err = os.RemoveAll(v.KeyFile); content != nil {
			err = os.WriteFile(v.KeyFile, content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		usable := want == "plain text" || want == "is not the one"
		if _, err := v.Seal("b/1", nil); (err == nil) != usable {
			t.Errorf("Seal with a key of %d bytes: %v", len(content), err)
		}
		value, err := v.Open("a/1", sealed)
		if got := fmt.Sprint(string(value), err); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
