// Package authkeys keeps a model's SSH keys in the authorized_keys file of a host's user.
//
// As in Juju, the comment of each such key begins with "Juju:". The file's other lines are never changed.
package authkeys

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sshkey"
)

const mark = "Juju:"

// timeout limits each step, since a home directory or the list of users may be on a server that hangs.
const timeout = time.Minute

// account is a user of the host.
type account struct {
	home        string
	uid, gid    uint32
	description string
}

// The user controls the home directory, and could make a link in it that leads anywhere. So these scripts run as the
// user, and never as root. The check of the size keeps the old file if the agent dies while it sends the new one.
const (
	readScript  = `[ ! -e "$1" ] || cat "$1"`
	writeScript = `umask 077; mkdir -p "${1%/*}"; file=$(readlink -f "$1"); new=$file.plenum-new
trap 'rm -f "$new"' EXIT
cat >"$new"; [ "$(wc -c <"$new")" -eq "$2" ]; sync "$new"; mv -f "$new" "$file"; sync "${file%/*}"`
)

// setKeys makes the marked lines of the account's authorized_keys equal to keys.
func (a account) setKeys(ctx context.Context, keys []sshkey.Key) error {
	path := filepath.Join(a.home, ".ssh", "authorized_keys")
	old, err := a.run(ctx, "", readScript, path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	text := replaceKeys(old, keys)
	if text == old {
		return nil
	}
	if _, err := a.run(ctx, text, writeScript, path, strconv.Itoa(len(text))); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func parseKeys(lines []string) (keys []sshkey.Key, err error) {
	for _, line := range lines {
		key, err := sshkey.Parse(line)
		if err != nil {
			return nil, fmt.Errorf("invalid key: %w", err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// replaceKeys returns a file's text with its marked lines replaced. The new lines come last, so that where the file has
// its own line for a key, that line's options apply.
func replaceKeys(old string, keys []sshkey.Key) string {
	var text strings.Builder
	for line := range strings.Lines(old) {
		if key, err := sshkey.Parse(line); err != nil || !strings.HasPrefix(key.Comment, mark) {
			text.WriteString(line)
		}
	}
	if len(keys) > 0 && text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
		text.WriteString("\n")
	}
	for _, key := range keys {
		key.Comment = mark + cmp.Or(strings.TrimPrefix(key.Comment, mark), "sshkey")
		fmt.Fprintln(&text, key)
	}
	return text.String()
}

// run runs a script as the account's user.
func (a account) run(ctx context.Context, input, script string, args ...string) (string, error) {
	var credential *syscall.Credential
	if int(a.uid) != os.Geteuid() {
		credential = &syscall.Credential{Uid: a.uid, Gid: a.gid}
	}
	return run(ctx, credential, input, "sh", append([]string{"-ec", script, "sh"}, args...)...)
}

func run(ctx context.Context, as *syscall.Credential, input, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(input), &stderr, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: as}
	output, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = fmt.Errorf("%s (%w)", bytes.TrimSpace(stderr.Bytes()), err)
	}
	return string(output), err
}
