package e2e_test

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// wantNowhere fails if any file under dir has the text, as it is or in base64.
func wantNowhere(t *testing.T, dir, text string) {
	t.Helper()
	forms := []string{text}
	for range 2 { // a value is base64 in JSON, and the store might encode that again
		for _, form := range forms {
			for shift := range 3 {
				encoded := base64.StdEncoding.EncodeToString([]byte(form[shift:]))
				forms = append(forms, encoded[:len(encoded)-4])
			}
		}
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Mode()&0o100 != 0 {
			return nil // it has just gone, or is a program
		}
		data, _ := os.ReadFile(path)
		data = bytes.TrimRight(data, "\x00") // etcd's log is 64 MB, mostly unused
		for _, form := range forms {
			if bytes.Contains(data, []byte(form)) {
				t.Errorf("%s has %q as %q", path, text, form)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestSecretsBetweenCharms(t *testing.T) {
	t.Parallel()
	c := e2etest.Model(t)
	c.Run("deploy", c.Charm("db", "provides: {sql: sql}", `case $hook in
		install) secret-add --label root password=first ;;
		sql-relation-created)
			uri=secret:$(secret-ids)
			secret-grant $uri
			relation-set uri=$uri ;;
		secret-remove | secret-expired)
			echo "$JUJU_SECRET_LABEL $JUJU_SECRET_REVISION" >"$scratch/$hook"
			secret-remove $JUJU_SECRET_ID --revision $JUJU_SECRET_REVISION ;;
		esac`))
	c.Run("deploy", c.Charm("web", "requires: {sql: sql}", `case $hook in
		sql-relation-changed) secret-get $(relation-get uri) password --label login >"$scratch/read" ;;
		secret-changed) secret-get --label $JUJU_SECRET_LABEL --peek >"$scratch/peeked" ;;
		esac`), "--to", "0")
	c.Do("integrate", "web", "db")
	wantEqual(t, "what web read", c.Read("read"), "first")
	uri := "secret:" + c.Exec("db/0", "secret-ids")
	c.Hooks("db/0")
	c.Hooks("web/0")

	c.Do("exec", "--unit", "db/0", "secret-set "+uri+" password=first")
	c.WantHooks("web/0")

	c.Do("exec", "--unit", "db/0", "secret-set "+uri+" password=second")
	c.WantHooks("web/0", "secret-changed")
	c.WantHooks("db/0") // web still tracks the first
	wantEqual(t, "what web peeked at", c.Read("peeked"), "password: second")
	wantEqual(t, "what web reads",
		c.Exec("web/0", "secret-get "+uri+" password; secret-get --label login --refresh"), "first\npassword: second")
	c.Wait()
	c.WantHooks("db/0", "secret-remove")
	wantEqual(t, "the unused revision", c.Read("secret-remove"), "root 1")

	// An expiry that is an hour off does not hold up wait, and one that is near runs by itself.
	c.Do("exec", "--unit", "db/0",
		"secret-set "+uri+" --expire 1h --rotate hourly; secret-add --owner unit --label token --expire 1s key=value")
	e2etest.Eventually(t, func() error { return contains(c.Read("secret-expired"), "token 1") })
	wantEqual(t, "db's secrets", "secret:"+c.Exec("db/0", "secret-ids"), uri)
	c.WantHooks("db/0", "secret-expired")

	c.Do("remove-relation", "web", "db")
	wantEqual(t, "a read after the relation",
		c.Exec("web/0", "secret-get "+uri+" 2>&1 || true"), "ERROR permission denied")
	c.Do("remove-application", "db", "--no-prompt")
	wantEqual(t, "the secrets left", c.Run("secrets", "--format", "json"), "{}\n")
}

func TestOperatorSecretsStayEncrypted(t *testing.T) {
	t.Parallel()
	const byOperator, byCharm = "what-the-operator-whispered-0123456789", "what-the-charm-whispered-9876543210"
	c := e2etest.Bootstrap(t)
	c.Run("model-config", "logging-config=<root>=TRACE")
	if err := os.WriteFile(filepath.Join(c.Scratch, "own"), []byte(byCharm), 0o600); err != nil {
		t.Fatal(err)
	}
	uri := strings.TrimSpace(c.Run("add-secret", "login", "password=initial", "--info", "for the app"))
	c.Do("deploy", c.Charm("app", "", `case $hook in
		install) secret-add key="$(cat "$scratch/own")"; secret-add Bad="$(cat "$scratch/own")" || true ;;
		config-changed | secret-changed)
		secret-get "$(config-get login)" password --refresh >"$scratch/read" 2>&1 || true ;;
		esac`, e2etest.Files{"config.yaml": "options: {login: {type: secret}}"}), "--config", "login="+uri)
	wantEqual(t, "a read before the grant", c.Read("read"), "ERROR permission denied")
	c.Refuse("expected the URI of a secret", "config", "app", "login="+byOperator)
	c.Refuse(`application "nobody" not found`, "grant-secret", "login", "app,nobody")
	c.Run("grant-secret", "login", "app")
	wantEqual(t, "a read after it", c.Exec("app/0", "secret-get "+uri+" password"), "initial")

	c.Do("update-secret", uri, "password="+byOperator, "--auto-prune")
	wantEqual(t, "the new content", c.Read("read"), byOperator)
	c.Refuse("not found", "show-secret", "login", "--reveal", "--revision", "1")
	wantText(t, c.Run("secrets"), "login", "<model>", "app")
	if shown := c.Run("show-secret", "login", "--revisions"); strings.Contains(shown, byOperator) {
		t.Errorf("the content is shown without --reveal:\n%s", shown)
	}

	c.Kill("controller")
	c.Wait()
	wantText(t, c.Run("show-secret", "login", "--reveal"), "password: "+byOperator, "target: application-app")
	awaitOutput(t, c, wholeLog, `key "Bad" not valid`, "ran the secret-changed hook")
	wantNowhere(t, c.Home, byOperator)
	wantNowhere(t, c.Home, byCharm)

	key := filepath.Join(c.Agent("controller").DataDir, "secrets.key")
	if err := os.Rename(key, key+".moved"); err != nil {
		t.Fatal(err)
	}
	c.Refuse("secrets.key is missing", "show-secret", "login", "--reveal")
	c.Refuse("secrets.key is missing", "add-secret", "other", "key=value")
	if err := os.Rename(key+".moved", key); err != nil {
		t.Fatal(err)
	}

	c.Run("revoke-secret", "login", "app")
	wantEqual(t, "a read once revoked", c.Exec("app/0", "secret-get "+uri+" 2>&1 || true"), "ERROR permission denied")
	c.Run("remove-secret", "login")
	c.Refuse(`secret "login" not found`, "show-secret", "login")
}
